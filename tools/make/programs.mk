# Programs that specs, benchmarks and fuzzers run. They hold Lua itself, so that a build folder
# works on a machine that has no Lua library.

PROGRAM = $(CC) $(BASE_FLAGS) $(CUDA_INCLUDES) $(CFLAGS) -MMD -MP -MF $@.d $(LDFLAGS) -o $@ $<
WITH_LUA = $(EXTRA_LIBS) -Wl,-E $(LUA_LIBS) $(SYSTEM_LIBS)

TEST_HOSTS := $(patsubst spec/%.c,$(BUILD)/%,$(wildcard spec/hosts/*.c))
MOCKS := $(patsubst spec/mocks/%.c,$(BUILD)/mocks/lib%.so,$(wildcard spec/mocks/*.c))
EXAMPLE_HOSTS := $(patsubst examples/hosts/%.c,$(BUILD)/examples/%,$(wildcard examples/hosts/*.c))

ifeq ($(CUDA_INCDIR),)
WITH_CUDA_H := $(basename $(notdir $(shell grep -El '<cuda(GL|_\w+)?\.h>' examples/hosts/*.c)))
EXAMPLE_HOSTS := $(filter-out $(addprefix %/,$(WITH_CUDA_H)),$(EXAMPLE_HOSTS))
endif

CUDA_RUNTIME := $(firstword $(wildcard $(addprefix $(CUDA_INCDIR)/../,lib*/libcudart_static.a \
  lib/*/libcudart_static.a)))
ifeq ($(and $(CUDA_RUNTIME),$(wildcard $(CUDA_INCDIR)/crt/host_defines.h)),)
EXAMPLE_HOSTS := $(filter-out %/cuda_runtime %/opengl,$(EXAMPLE_HOSTS))
endif
OPENGL := $(wildcard $(shell PATH='$(PATH)' $(CC) -print-file-name=libOpenGL.so 2>/dev/null))
ifeq ($(and $(OPENGL),$(call has_header,EGL/egl.h),$(call has_header,GL/gl.h)),)
EXAMPLE_HOSTS := $(filter-out %/opengl,$(EXAMPLE_HOSTS))
endif
$(BUILD)/examples/opengl: EXTRA_LIBS = $(CUDA_RUNTIME) -lrt -lEGL -lOpenGL
$(BUILD)/examples/cuda_runtime: EXTRA_LIBS = $(CUDA_RUNTIME) -lrt

# The specs load this copy of the core: the same objects, and the hooks of spec/hooks.c.
HOOKS := $(BUILD)/testing/hooks.o
$(HOOKS): spec/hooks.c $(BUILD)/flags
	$(call say,compile) $(CC) $(BASE_FLAGS) -fPIC $(CFLAGS) -MMD -MP -MF $@.d -c -o $@ $<
$(TESTING_CORE): $(HOOKS)

# Once it exists, a plain `make` keeps it up to date, so that no spec runs on old code.
all: $(wildcard $(TESTING_CORE))

# This host fails the library's calls of these functions, one at a time.
$(BUILD)/hosts/faults: $(HOOKS)
$(BUILD)/hosts/faults: EXTRA_LIBS = $(addprefix -Wl$(comma)--wrap=,malloc calloc realloc free dlsym)
comma := ,

.PHONY: test-programs bench-programs fuzz-programs
test-programs: $(TESTING_CORE) $(TEST_HOSTS) $(MOCKS) $(EXAMPLE_HOSTS) $(STATIC_LIBRARY)

$(BUILD)/hosts/%: spec/hosts/%.c $(INTERNAL_LIBRARY)
	$(call say,link) $(PROGRAM) $(filter $(HOOKS),$^) $(INTERNAL_LIBRARY) $(WITH_LUA)

$(BUILD)/mocks/lib%.so: spec/mocks/%.c $(BUILD)/flags
	$(call say,link) $(PROGRAM) -shared -fPIC $(SYSTEM_LIBS)

$(BUILD)/examples/%: examples/hosts/%.c $(STATIC_LIBRARY)
	$(call say,link) $(PROGRAM) $(STATIC_LIBRARY) $(WITH_LUA)

# The second has a Lua that was built as C++, whose errors are exceptions. Its functions must have C
# linkage.
CXX_LUA := $(shell export PATH='$(PATH)'; exec 2>/dev/null; \
  lua=$$($(CC) -print-file-name=liblua$(LUA_VERSION)-c++.a); nm "$$lua" | grep -q ' T lua_error$$' && echo "$$lua")
VECTOR_HOSTS := $(BUILD)/examples/vector $(if $(CXX_LUA),$(BUILD)/examples/vector_cxx_lua)
test-programs: $(VECTOR_HOSTS)

$(BUILD)/examples/vector_cxx_lua: LUA_LIBS = $(CXX_LUA)
$(VECTOR_HOSTS): examples/hosts/vector.cpp $(STATIC_LIBRARY)
	$(call say,link) $(CXX) $(filter-out -std=%,$(BASE_FLAGS)) $(CFLAGS) $(LDFLAGS) -o $@ $< \
	  $(STATIC_LIBRARY) $(WITH_LUA)

# Python loads this one, so it needs Lua as a shared library; a copy goes beside it.
SHARED_LUA := $(realpath $(shell PATH='$(PATH)' $(CC) -print-file-name=liblua$(LUA_VERSION).so \
  2>/dev/null))
test-programs: $(if $(SHARED_LUA),$(BUILD)/examples/libbridge.so)

$(BUILD)/examples/libbridge.so: examples/hosts/pytorch/bridge.c $(STATIC_LIBRARY)
	$(call say,link) $(PROGRAM) -shared -fPIC $(STATIC_LIBRARY) $(SHARED_LUA) $(SYSTEM_LIBS) \
	  -Wl,-rpath,'$$ORIGIN' && cp $(SHARED_LUA) $(@D)/liblua$(LUA_VERSION).so.0

# bench/NAME_program.c is an executable; any other C file there is a Lua module.
BENCH_PROGRAMS := $(patsubst bench/%_program.c,$(BUILD)/bench/%,$(wildcard bench/*_program.c))
BENCH_MODULES := $(patsubst %.c,$(BUILD)/%.so,$(filter-out %_program.c,$(wildcard bench/*.c)))
WITH_DRIVER = $(addprefix -L,$(CUDA_STUBS)) -lcuda $(SYSTEM_LIBS)

bench-programs: $(BENCH_PROGRAMS) $(BENCH_MODULES)

$(BENCH_PROGRAMS): $(BUILD)/bench/%: bench/%_program.c $(BUILD)/flags
	$(call say,link) $(PROGRAM) $(WITH_DRIVER)

$(BENCH_MODULES): $(BUILD)/%.so: %.c $(BUILD)/flags
	$(call say,link) $(PROGRAM) -shared -fPIC $(WITH_DRIVER)

FUZZERS := $(patsubst fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard fuzz/*.c))

fuzz-programs: $(FUZZERS)

$(BUILD)/fuzzers/%: fuzz/%.c $(INTERNAL_LIBRARY)
	$(call say,link) $(PROGRAM) -fsanitize=fuzzer $(INTERNAL_LIBRARY) $(WITH_LUA)

$(BUILD)/line_counter.so: tools/line_counter.c $(BUILD)/flags
	$(call say,link) $(PROGRAM) -shared -fPIC $(SYSTEM_LIBS)

-include $(addsuffix .d,$(HOOKS) $(TEST_HOSTS) $(MOCKS) $(EXAMPLE_HOSTS) $(BENCH_PROGRAMS) \
  $(BENCH_MODULES) $(FUZZERS))
