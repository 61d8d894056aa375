import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"gpumatch_kernels"},
    {"errors"},
    {"compute", "files"},
    {"search"},
    {"names"},
    {"merchants", "places"},
    {"catalog", "cluster", "exports"},
    {"jobs"},
    {"report"},
    {"insights"},
    {"service"},
    {"api"},
    {"cli"},
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
TREES = {
    ".".join([name, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for folder, name in (("gpumatch", "gpumatch"), ("kernels", "gpumatch_kernels"))
    for path in (ROOT / folder).rglob("*.py")
}


def imported_by(module):
    """The project's modules that one imports, at its top or inside a function."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in TREES else node.module for name in names}
    return found & TREES.keys()


def package_of(module):
    return module.removeprefix("gpumatch.").split(".")[0]


def test_imports_point_one_way():
    upward = [
        f"{module} imports {other}"
        for module in TREES.keys() - {"gpumatch", "gpumatch.__main__"}
        for other in imported_by(module)
        if package_of(other) != package_of(module)
        and HEIGHT.get(package_of(other), len(LAYERS)) >= HEIGHT[package_of(module)]
    ]
    assert upward == []


def test_no_files_import_each_other_in_a_cycle():
    order = TopologicalSorter({module: imported_by(module) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_no_class_name_is_defined_twice():
    classes = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in classes.items() if count > 1 and not name.startswith("_")] == []
