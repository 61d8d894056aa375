import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"gpumatch_kernels"},
    {"errors"},
    {"engine", "files"},
    {"merchants", "places"},
    {"catalog", "cluster"},
    {"jobs"},
    {"report"},
    {"insights"},
    {"service"},
    {"api"},
    {"cli"},
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def package_of(module):
    return module.removeprefix("gpumatch.").split(".")[0]


def test_imports_point_one_way():
    upward = []
    for folder, name in (("gpumatch", "gpumatch"), ("kernels", "gpumatch_kernels")):
        for path in (ROOT / folder).rglob("*.py"):
            own = package_of(".".join([name, *path.relative_to(ROOT / folder).with_suffix("").parts]))
            if own.startswith("__"):
                continue
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                if isinstance(node, ast.ImportFrom) and not node.level:
                    modules = [f"{node.module}.{alias.name}" for alias in node.names]
                for other in (package_of(module) for module in modules if module.startswith("gpumatch")):
                    if other != own and HEIGHT.get(other, len(LAYERS)) >= HEIGHT[own]:
                        upward.append(f"{path.relative_to(ROOT)} imports {other}")
    assert upward == []
