# Each target first installs what it needs and does not find (Debian 12).
#
#   make           the command, at build/reknit
#   make demo      rewrite a small model and show it before and after
#   make test      the C++ tests and the checks against PyTorch
#   make refresh   rewrite the expected graphs of the regression cases
#   make sanitize  the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make lint      clang-format, clang-tidy, ruff and mypy
#   make bench     reknit beside its peers; BENCH='--quick peephole' chooses less
#   make gpu-check compare every CUDA kernel with the CPU's, or say that there is no GPU

PRESET ?= release
JOBS ?= $(shell nproc)

.PHONY: all configure everything demo test refresh sanitize lint bench gpu-check
.NOTPARALLEL:

all: configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target reknit

configure:
	@scripts/install-missing build
	cmake --preset $(PRESET) --log-level=WARNING

everything: configure
	cmake --build --preset $(PRESET) -j $(JOBS)

demo: all
	build/reknit show examples/demo.pt2
	build/reknit opt examples/demo.pt2 -o build/demo.pt2
	build/reknit show build/demo.pt2

test: everything
	@scripts/install-missing python pictures
	ctest --preset $(PRESET) -j $(JOBS)
	.venv/bin/python -m pytest --numprocesses 2

refresh: configure
	cmake --build --preset $(PRESET) -j $(JOBS) --target test_regression
	build/tests/regression/test_regression --refresh

sanitize:
	@$(MAKE) --no-print-directory everything PRESET=sanitize
	ctest --preset sanitize -j $(JOBS)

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
