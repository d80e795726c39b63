# A thin layer over CMake. `make`, `make install` and `make clean` fetch nothing; the other targets install what they
# lack, and say what that is. DEVELOPERS.md has the rest.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_FLAGS ?=
SANITIZERS ?= address,undefined
# The tables behind UBSan's messages slow the compiler and each program's start, and a trap needs none.
UBSAN_FLAGS ?= -fsanitize-undefined-trap-on-error
comma := ,
MAKEFLAGS += --no-print-directory
export PATH := $(CURDIR)/build/venv/bin:$(PATH)

# $(call configure,FOLDER,FLAGS) and $(call compile,FOLDER,TARGET)
configure = cmake -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS)
compile = cmake --build $(1) --parallel $(JOBS) --target $(2)
# Ninja spends far less than make on the tests' many targets. A folder keeps the generator that it began with.
configure_tests = $(call configure,$(1),-DWEFT_BUILD_TESTS=ON $$(test -f $(1)/CMakeCache.txt || echo -GNinja) $(2))

.PHONY: all install package demo test test-sanitized test-threads fuzz bench lint portable clean
.NOTPARALLEL:

all:
	@scripts/setup --check build
	@$(call configure,$(BUILD))
	@$(call compile,$(BUILD),weft_programs)

install:
	@scripts/setup --check build
	@$(call configure,$(BUILD))
	@$(call compile,$(BUILD),weft_installed)
	@DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)"
	@if [ -z "$(DESTDIR)" ] && [ "$(PREFIX)" = /usr/local ] && [ -w /etc ]; then PATH=$$PATH:/sbin ldconfig; fi

package:
	@scripts/setup build package
	@$(call configure,$(BUILD))
	@$(call compile,$(BUILD),weft_installed)
	@cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

demo:
	@scripts/setup build llvm
	@$(MAKE) all
	@$(BUILD)/examples/demo $(BUILD)/demo.png

test:
	@scripts/setup build llvm test drivers tracers browser ptxas
	@$(call configure_tests,$(BUILD))
	@$(call compile,$(BUILD),all)
	@scripts/run-tests --assemble $(BUILD)

test-sanitized:
	@scripts/setup build llvm test drivers
	@$(call configure_tests,$(BUILD)-asan,-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-Og -g1 $(UBSAN_FLAGS)" \
		-DWEFT_SANITIZE=$(SANITIZERS))
	@$(call compile,$(BUILD)-asan,all)
	@scripts/run-tests --reuse $(BUILD) $(BUILD)-asan

# Older ThreadSanitizers cannot start under a recent kernel's address randomization, so that is off where it can be.
test-threads:
	@scripts/setup build llvm test
	@$(call configure_tests,$(BUILD)-tsan,-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-Og -g1" \
		-DWEFT_SANITIZE=thread)
	@$(call compile,$(BUILD)-tsan,thread_tests)
	@WEFT_TEST_DEVICES=$${WEFT_TEST_DEVICES:-interp,cpu} $$(setarch -R true 2>/dev/null && echo setarch -R) \
		scripts/run-tests --reuse $(BUILD) --direct '^test_' $(BUILD)-tsan

fuzz:
	@scripts/setup build llvm test fuzz
	@$(MAKE) all
	@$(call configure_tests,$(BUILD)-fuzz,-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-O1 -g1" \
		-DCMAKE_C_COMPILER=clang-14 -DWEFT_SANITIZE=$(SANITIZERS)$(comma)fuzzer-no-link)
	@$(call compile,$(BUILD)-fuzz,weft_fuzz)
	@scripts/fuzz $(BUILD)-fuzz $(FUZZ_FLAGS)

bench:
	@scripts/setup build llvm bench
	@BUILD=$(BUILD) JOBS=$(JOBS) bench/run $(BENCH_FLAGS)

lint:
	@scripts/setup build test drivers lint
	@$(call configure_tests,$(BUILD),-DWEFT_BUILD_BENCH=ON)
	@WEFT_BUILD=$(BUILD) JOBS=$(JOBS) scripts/lint

portable:
	@scripts/setup build llvm test drivers
	@$(call configure_tests,$(BUILD),-DWEFT_BUILD_BENCH=ON)
	@$(call compile,$(BUILD),all)
	@scripts/pack-tests $(if $(WITH_LLVM),--with-llvm) $(BUILD) build-portable

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-tsan $(BUILD)-fuzz build-lint build-portable
