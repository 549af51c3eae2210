name: dlkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - imagecodecs>=2024.12.30
  - ipywidgets>=8.1
  - jupyterlab>=4.4
  - jupytext>=1.17
  - lazy_loader>=0.4
  - matplotlib-base>=3.10
  - numba>=0.61
  - numpy>=2.2
  - pillow>=11
  - pooch>=1.8
  - scikit-image>=0.25
  - scipy>=1.15
  - threadpoolctl>=3.5
  - tifffile>=2025.1.10
  - tqdm>=4.66
  - pip
  - pip:
      - -e .
