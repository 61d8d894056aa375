"""The Python interface. Imports wait for the first call, so that `import gpumatch` is instant."""
