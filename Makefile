# Each target first installs what it needs and does not find: with apt on Debian, and otherwise, or
# without root, from conda-forge into .conda.
#
#   make           the command, at build/reknit
#   make install   the command, the library and the rules, under PREFIX
#   make deb       the same as a Debian package, in build/
#   make python    the Python package, for PYTHONPATH=build/python
#   make wheel     the same as a wheel for any Linux, in build/
#   make demo      rewrite a small model and show it before and after
#   make test      the C++ tests and the checks against PyTorch and ExecuTorch
#   make test-cpp  the first of those, which need no PyTorch
#   make test-pretrained  four real models, with weights from Hugging Face (0.5 GB)
#   make test-slow what takes too long for CI: the whole matrix of pipelines, OpInfo and more
#   make prove     prove the shipped rules up to rank 3
#   make refresh   rewrite the expected graphs of the regression cases
#   make sanitize  the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make coverage  the lines that the tests reach, in build-coverage/report
#   make fuzz      each parser under libFuzzer, for FUZZ_SECONDS
#   make lint      clang-format, clang-tidy, ruff and mypy
#   make bench     reknit beside its peers; BENCH='--quick peephole' chooses less
#   make gpu-check compare every CUDA kernel with the CPU's, or say that there is no GPU

PRESET ?= release
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

export PATH := $(CURDIR)/.conda/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(CURDIR)/.conda$(if $(CMAKE_PREFIX_PATH),:$(CMAKE_PREFIX_PATH))
# Without its bytecode, PyTorch is compiled again by every process that imports it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all configure everything install deb demo test test-pretrained refresh sanitize fuzz lint bench gpu-check
.PHONY: python python-needs wheel test-cpp test-slow prove coverage
.NOTPARALLEL:

all: configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit

configure:
	@scripts/install-missing build
	cmake --preset $(PRESET) --log-level=WARNING

everything: configure
	cmake --build --preset $(PRESET) -j $(JOBS)

install: all
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit_shared
	cmake --install build --prefix $(PREFIX)

deb: all
	@dpkg-query --search "$$(realpath "$$(command -v c++)")" > /dev/null 2>&1 || \
	  { echo "A Debian package needs Debian's compiler and libraries, not conda-forge's" >&2; exit 1; }
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit_shared
	cpack --config build/CPackConfig.cmake -B build

demo: all
	build/reknit show examples/demo.pt2
	build/reknit opt examples/demo.pt2 -o build/demo.pt2
	build/reknit show build/demo.pt2

# The Python package is built only if .venv is there when CMake configures.
python-needs:
	@scripts/install-missing python

python: python-needs configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit reknit_python

wheel:
	scripts/build-wheel

test-cpp:
	@scripts/install-missing solver
	@$(MAKE) --no-print-directory everything
	ctest --preset $(PRESET) -j $(JOBS)

test:
	@scripts/install-missing build pictures editor solver python
	@$(MAKE) --no-print-directory test-cpp
	.venv/bin/python -m pytest --numprocesses 2

test-pretrained: all
	@scripts/install-missing python
	.venv/bin/python -m pytest -m pretrained -s tests/pytorch/test_real_models.py

prove: configure
	@scripts/install-missing solver
	cmake --build --preset $(PRESET) -j $(JOBS) --target test_proofs
	build/tests/proofs/test_proofs --no-skip --test-case='*up to rank 3'

test-slow: python-needs everything
	@scripts/install-missing solver
	build/tests/mutation/test_mutation
	.venv/bin/python -m pytest --numprocesses 2 -m slow

refresh: configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit
	build/reknit test --refresh tests/regression/cases

sanitize:
	@scripts/install-missing solver
	@$(MAKE) --no-print-directory everything PRESET=sanitize
	ctest --preset sanitize -j $(JOBS)

coverage:
	@scripts/install-missing build pictures editor solver python
	@$(MAKE) --no-print-directory everything PRESET=coverage
	scripts/coverage

fuzz:
	@scripts/install-missing build fuzz
	cmake --preset fuzz --log-level=WARNING
	cmake --build --preset fuzz -j $(JOBS) --target fuzzer
	for target in rules graph zip archive; do \
	  mkdir -p build-fuzz/corpus/$$target && \
	  build-fuzz/tests/fuzz/fuzzer --target=$$target build-fuzz/corpus/$$target -timeout=30 \
	    -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build-fuzz/$$target- || exit 1; \
	done

lint:
	@scripts/install-missing build python lint bench
	scripts/lint

bench:
	@scripts/install-missing bench python
	@$(MAKE) --no-print-directory configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target benchmarks
	.venv/bin/python bench/run.py $(BENCH)

gpu-check: configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target gpu_check
	build/tests/gpu_check/gpu_check
