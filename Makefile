# Meson does the building; this file names the everyday commands.

PREFIX ?= /usr/local
TOOLS := build/venv/bin
# Most tests wait more than they compute, so there are more workers than a small machine has cores.
PYTEST := $(TOOLS)/python -m pytest -n 4 --dist loadgroup
# With ASan's default quarantine, servers spend much of their time faulting in fresh pages.
SANITIZED := KAON_BINARY=build/asan/kaon KAON_TIME_SCALE=2 \
  ASAN_OPTIONS=quarantine_size_mb=8:malloc_context_size=8:allocator_release_to_os_interval_ms=-1
# `sudo make install` builds as the user who owns the build, and so leaves no file of root's in it.
OWNER = $(shell stat -c %u $(firstword $(wildcard build) .))
AS_BUILDER = $(if $(filter 0:$(OWNER),$(shell id -u):$(SUDO_UID)),sudo -Hu '$(SUDO_USER)')

.PHONY: all console run images install uninstall deb lint fuzz bench soak clean sanitized
.PHONY: test test-api test-cluster test-debian test-packages test-tools test-vm

all:
	@console/install-libraries || echo "Building without the console. The next make tries again." >&2
	@test -e build/build.ninja || meson setup build
	@ninja -C build programs

# For the targets that must not go without the console.
console:
	@scripts/install-packages console
	@console/install-libraries

# Reports need only lines, and full debugging information is slow to make.
sanitized:
	@test -e build/asan/build.ninja || meson setup build/asan -Db_sanitize=address,undefined \
	  -Ddebug=false -Dc_args=-g1
	@ninja -C build/asan programs

test-tools: console
	@scripts/install-packages build brokers run test deb
	@scripts/install-tools test

run:
	@scripts/install-packages build brokers run console
	@$(MAKE) --no-print-directory all
	@scripts/serve-examples $(ARGS)

test: test-tools
	@$(MAKE) --no-print-directory all sanitized
	meson test -C build --print-errorlogs --suite simulator
	meson test -C build/asan --print-errorlogs --no-suite simulator --num-processes 4
	$(PYTEST) tests/runtimes $(ARGS)
	$(PYTEST) tests/e2e -m toolchain $(ARGS)
	$(SANITIZED) $(PYTEST) tests/e2e -m 'not toolchain' $(ARGS)

images: console all
	@scripts/install-packages image stand-ins
	@scripts/images $(ARGS)

test-cluster: test-tools
	@scripts/install-packages image stand-ins
	@scripts/test-cluster $(ARGS)

test-api: test-tools
	@$(MAKE) --no-print-directory all
	@PYTHONPATH=tests/e2e $(TOOLS)/python tests/schemathesis/trial.py $(ARGS)

test-vm: test-tools
	@$(MAKE) --no-print-directory all
	@scripts/test-vm $(ARGS)

test-debian:
	@scripts/install-packages debian-lab
	@scripts/test-debian $(ARGS)

test-packages:
	@scripts/install-packages debian-lab
	@scripts/test-packages $(ARGS)

lint: console
	@scripts/install-packages build brokers run test lint
	@scripts/install-tools test lint
	@$(MAKE) --no-print-directory all
	@scripts/lint $(ARGS)

fuzz:
	@scripts/install-packages build fuzz
	@scripts/fuzz $(ARGS)

bench:
	@scripts/install-packages build brokers run test bench image stand-ins
	@scripts/install-tools test
	@scripts/install-peers
	@$(MAKE) --no-print-directory all
	@PYTHONPATH=tests/e2e $(TOOLS)/python -m bench $(ARGS)

soak:
	@scripts/install-packages build brokers run
	@$(MAKE) --no-print-directory all
	@PYTHONPATH=tests:tests/e2e python3 -m soak $(ARGS)

install:
	@$(AS_BUILDER) $(MAKE) --no-print-directory all
	@scripts/install --prefix '$(PREFIX)' --destdir '$(DESTDIR)'

uninstall:
	@scripts/install --prefix '$(PREFIX)' --destdir '$(DESTDIR)' --undo

deb: console
	@scripts/install-packages build brokers deb
	@$(MAKE) --no-print-directory all
	@scripts/deb

clean:
	rm -rf build console/node_modules
