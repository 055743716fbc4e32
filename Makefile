# Each target first installs what it needs and does not find (Debian 12).
#
#   make           the command, at build/reknit
#   make demo      rewrite a small model and show it before and after
#   make test      the C++ tests and the checks against PyTorch
#   make sanitize  the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make lint      clang-format, clang-tidy, ruff and mypy
#   make bench     reknit beside MLIR's PDL

PRESET ?= release
JOBS ?= $(shell nproc)

.PHONY: all configure everything demo test sanitize lint bench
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
	@scripts/install-missing python
	ctest --preset $(PRESET) -j $(JOBS)
	.venv/bin/python -m pytest --numprocesses 2

sanitize:
	@$(MAKE) --no-print-directory everything PRESET=sanitize
	ctest --preset sanitize -j $(JOBS)

lint:
	@scripts/install-missing build python lint
	scripts/lint

bench:
	@scripts/install-missing bench
	@$(MAKE) --no-print-directory everything
	python3 bench/run.py
