name: onnx-parity
channels: [conda-forge]
dependencies:
  # Toolchain
  - gxx_linux-64=15.3
  - sysroot_linux-64=2.34  # The glibc that the archive and the wheel need
  - cmake=4.4
  - ninja=1.*
  - ccache=4.*
  - clang-tools=22.1
  - clang=22.1  # For the sanitize preset, and clang-tidy needs its builtin headers
  - compiler-rt=22.1
  # For libonnx, which ci/environment/build_libonnx.py builds
  - libprotobuf=7.35.1
  # Backends
  - openblas=0.3.34
  - libhwy=1.4
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - vulkan-memory-allocator=3.3
  - vulkan-validation-layers=1.4.341
  - shaderc=2026.3
  - mesa-lavapipe=26.2.3
  - onnxruntime-cpp=1.24.2=*cpu  # For its headers. The library that runs is from the wheel below.
  # Host-only operators: RegexFullMatch, StringNormalizer, ImageDecoder
  - re2
  - libutf8proc
  - leptonica
  # Harness
  - nlohmann_json=3.12
  - cli11=2.7
  - pugixml=1.15
  - indicators=2.3
  - miniz=3.1
  # Tests and oracles
  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4.13
  - python=3.11
  - pytest
  - jsonschema
  - markdown-it-py
  - selenium
  - biome=2.4
  - actionlint=1.7.12
  - ruff
  - mypy
  # conda-forge is behind on ONNX and ONNX Runtime.
  - pip
  - pip:
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - onnxruntime-ep-webgpu==0.5.0  # A real GPU provider that runs on lavapipe
      # The expected values of ONNX's cases come from these three.
      - ml_dtypes==0.5.4
      - numpy==2.4.6
      - pillow==13.0.0
      - huggingface_hub==0.36.0  # For the model zoo
      - sympy==1.14.0  # For ONNX Runtime's float16 converter
      # For the wheel, and its tests
      - auditwheel==6.8.2
      - hatchling==1.33.0
      - lief==1.0.0
      - py-rattler==0.30.0
      - pytest-xdist==3.9.0
      - pyyaml==6.0.5
      - twine==7.0.0
      - types-PyYAML==6.0.12.20261229
      - netron==9.3.8  # For its dagre.js, which lays out the graph in report.html
