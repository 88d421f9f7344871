# What builds and tests Ingot, for systems without Debian's packages. See docs/platforms.md.
name: ingot
channels: [conda-forge]
dependencies:
  - clangxx
  - llvm-openmp
  - cmake
  - ninja
  - xsimd
  - nlohmann_json
  - cli11
  - fmt
  - libonnx
  - libprotobuf
  # Custom ops
  - clangdev
  - llvmdev
  # Tests and samples
  - catch2>=3
  - make
  - zlib
  - libsndfile
  - python
  - jsonschema
  - numpy
  - safetensors
  - pytest
variables:
  CC: clang
  CXX: clang++
