# A GPU node, with a driver for CUDA 13. In the repository's folder: conda env create -f conda-env.yml
name: gpumatch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # conda-forge has no cuDF or cuML, so RAPIDS and the CUDA libraries come as wheels, at the `gpu` extra's versions.
  - pip:
      - ".[gpu]"
