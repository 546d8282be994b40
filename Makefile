# make            build the module; installs nothing
# make demo       install what is missing, build, and run the demo
# make test       install what is missing, build, and run the specs (or only SPECS="...")
# make install    the module, the command, the static library and its header, under PREFIX
# make lint, sanitize, coverage, fuzz and other checks: see docs/development.md
# With LUA_VERSION=5.5, the first four are for Lua 5.5, and build in build/lua5.5.

LUA_VERSION = 5.4
LUA = lua$(LUA_VERSION)
BUILD ?= build$(if $(filter-out 5.4,$(LUA_VERSION)),/lua$(LUA_VERSION))
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local

.PHONY: all demo test clean
all:

include tools/make/find.mk
include tools/make/library.mk
include tools/make/programs.mk
include tools/make/install.mk
include tools/make/checks.mk

# Set-up changes what find.mk finds, so the build that follows it is a new run of make.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SETUP = tools/setup --lua $(LUA_VERSION)
MAKEFLAGS += --no-print-directory

demo:
	@$(SETUP) demo
	@$(MAKE) $(JOBS) all
	@$(LUA) bin/cudalua examples/demo.lua

test:
	@$(SETUP) test
	@$(MAKE) $(JOBS) all test-programs
	@CUDALUA_TEST_BUILD=$(BUILD) $(LUA) tools/test.lua $(SPECS)

clean:
	rm -rf $(BUILD)
