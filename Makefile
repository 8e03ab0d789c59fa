# Meson does the building; this file names the everyday commands.

PREFIX ?= /usr/local
TOOLS := build/venv/bin
# Most tests wait more than they compute, so there are more workers than a small machine has cores.
PYTEST := $(TOOLS)/python -m pytest -n 4 --dist loadgroup
# With ASan's default quarantine, servers spend much of their time faulting in fresh pages.
SANITIZED := KAON_BINARY=build/asan/kaon KAON_TIME_SCALE=2 \
  ASAN_OPTIONS=quarantine_size_mb=8:malloc_context_size=8:allocator_release_to_os_interval_ms=-1

.PHONY: all run images test test-cluster test-vm lint bench install clean sanitized test-tools

all:
	@test -e build/build.ninja || meson setup build
	@ninja -C build programs

sanitized:
	@test -e build/asan/build.ninja || meson setup build/asan -Db_sanitize=address,undefined
	@ninja -C build/asan programs

test-tools:
	@scripts/install-packages build brokers run test
	@scripts/install-tools test

run:
	@scripts/install-packages build brokers run
	@$(MAKE) --no-print-directory all
	@scripts/serve-examples $(ARGS)

test: test-tools
	@$(MAKE) --no-print-directory all sanitized
	meson test -C build --print-errorlogs --suite simulator
	meson test -C build/asan --print-errorlogs --no-suite simulator --num-processes 4
	$(PYTEST) tests/runtimes $(ARGS)
	$(PYTEST) tests/e2e -m toolchain $(ARGS)
	$(SANITIZED) $(PYTEST) tests/e2e -m 'not toolchain' $(ARGS)

images: all
	@scripts/install-packages image stand-ins
	@scripts/images $(ARGS)

test-cluster: test-tools
	@scripts/install-packages image stand-ins
	@scripts/test-cluster $(ARGS)

test-vm: test-tools
	@$(MAKE) --no-print-directory all
	@scripts/test-vm $(ARGS)

lint:
	@scripts/install-packages build brokers run test lint
	@scripts/install-tools test lint
	@$(MAKE) --no-print-directory all
	@scripts/lint $(ARGS)

bench:
	@scripts/install-packages build brokers run test bench image stand-ins
	@scripts/install-tools test bench
	@$(MAKE) --no-print-directory all
	@PYTHONPATH=tests/e2e $(TOOLS)/python -m bench $(ARGS)

install: all
	meson configure build --prefix $(abspath $(PREFIX))
	meson install -C build

clean:
	rm -rf build
