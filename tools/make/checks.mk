# Checks beyond `make test`. Each installs what it needs, and builds in a folder of its own.

.PHONY: lint sanitize sanitize-address sanitize-threads coverage fuzz compatibility gpu-check growth \
  fresh

# The packaging specs build and install copies of their own, which no instrument would reach.
LIBRARY_SPECS = $(or $(SPECS),$(filter-out spec/packaging/,$(dir $(wildcard spec/*/.))))
SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
FUZZ_SECONDS ?= 300

lint:
	@tools/setup lint
	@tools/lint

sanitize: sanitize-address sanitize-threads

# It starts from the kernels that `make test` has compiled, since NVRTC is slow under a sanitizer,
# unless src/ has changed since. Specs that turn the cache off compile anew.
sanitize-address:
	@tools/setup test
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/address all test-programs \
	  CFLAGS='$(SANITIZE) -fsanitize=address,undefined,float-cast-overflow'
	@test ! -d $(BUILD)/kernel-cache || test -n "$$(find src -newer $(BUILD)/kernel-cache)" || \
	  { rm -rf $(BUILD)/address/kernel-cache && cp -r $(BUILD)/kernel-cache $(BUILD)/address/; }
	@tools/sanitized $(BUILD)/address lua5.4 tools/test.lua $(LIBRARY_SPECS)

sanitize-threads:
	@tools/setup test
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/threads CFLAGS='$(SANITIZE) -fsanitize=thread' \
	  $(BUILD)/threads/examples/threads
	@tools/sanitized $(BUILD)/threads env CUDALUA_BACKEND=emulator \
	  CUDALUA_CACHE=$(abspath $(BUILD))/threads/kernel-cache $(BUILD)/threads/examples/threads

coverage:
	@tools/setup coverage
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/coverage CFLAGS='-O1 -g --coverage' all test-programs \
	  $(BUILD)/coverage/line_counter.so
	@tools/coverage $(BUILD)/coverage $(LIBRARY_SPECS)

fuzz:
	@tools/setup fuzz
	@$(MAKE) $(JOBS) all
	@$(MAKE) $(JOBS) CC=clang BUILD=$(BUILD)/fuzz fuzz-programs \
	  CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link,address,undefined'
	@tools/fuzz $(BUILD) $(FUZZ_SECONDS) $(FUZZ)

# The oldest and newest NVRTC that are supported, each with its own headers and the newest Lua 5.4.
CUDA_VERSIONS ?= 12.0 13
compatibility:
	@tools/setup test
	@set -e; for version in $(CUDA_VERSIONS); do \
	  tools/setup cuda $$version; \
	  $(MAKE) $(JOBS) BUILD=$(BUILD)/cuda-$$version CUDA_ROOT=$(DEPS)/cuda-$$version \
	    all test-programs; \
	  tools/with-cuda $(DEPS)/cuda-$$version env CUDALUA_TEST_BUILD=$(BUILD)/cuda-$$version \
	    lua5.4 tools/test.lua $(LIBRARY_SPECS); done

DEBIAN_RELEASES ?= bookworm trixie
fresh:
	@tools/setup fresh
	@SPECS='$(SPECS)' tools/fresh $(DEBIAN_RELEASES)

growth: all $(TESTING_CORE)
	@LUA_PATH='lua/?.lua;lua/?/init.lua;?.lua' LUA_CPATH='$(BUILD)/testing/?.so' lua5.4 tools/growth.lua

# NVRTC 12.9 is the last release that has sm_61, and it has sm_120 too.
.PHONY: architectures
architectures: all $(TESTING_CORE)
	@tools/setup cuda 12.9
	@printf '%s\n' '61 86' '75 120' | LUA_PATH='lua/?.lua;lua/?/init.lua;?.lua' \
	  LUA_CPATH='$(BUILD)/testing/?.so' CUDALUA_NVRTC=$(DEPS)/cuda-12.9/lib/libnvrtc.so.12 \
	  xargs -L 1 -P 2 lua5.4 spec/devices/architectures.lua

gpu-check:
	@tools/setup test
	@$(MAKE) $(JOBS) all test-programs
	@CUDALUA_TEST_BUILD=$(BUILD) tools/gpu-check $(SPECS)
