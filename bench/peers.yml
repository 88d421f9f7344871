# What Ingot is compared with. On AMD cores, PyTorch multiplies matrices twice as fast with OpenBLAS as with MKL.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch=*=cpu_generic*
  - libblas=*=*openblas
  - jaxlib=*=cpu*
  - jax
  - onnxruntime
  - onnx
  - onnxscript
  - safetensors
  - numpy
  - matplotlib-base
  - pip
