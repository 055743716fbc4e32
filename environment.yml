# All that builds and tests reknit on any Linux, without root. `make` creates it in .conda where it
# cannot use apt. By hand: micromamba create -f environment.yml && micromamba activate reknit
# PEGTL is not among the packages: cmake/Pegtl.cmake finds or fetches it.
name: reknit
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Building.
  - gxx
  - sysroot_linux-64 =2.28  # The oldest glibc that PyTorch runs on.
  - cmake >=3.25
  - make
  - ninja
  - cli11
  - eigen
  - fmt
  - libboost-devel
  - libdeflate
  - nlohmann_json
  - simdjson
  - tsl_robin_map
  # The CUDA back end.
  - cuda-nvcc =13
  - cuda-cudart-static
  - libcublas-dev
  # The Python package.
  - python =3.11  # The oldest that it serves, and what tests/requirements.txt is pinned for.
  - pip
  - auditwheel
  - patchelf
  # Testing.
  - doctest
  - graphviz
  - nvim
  - z3-solver
