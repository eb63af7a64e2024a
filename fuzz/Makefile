# Builds build/fuzz/NAME from fuzz/NAME.c. Run by scripts/fuzz, from the project's root.
# src/base and the files on a target's "Sources:" lines, which may hold wildcards, are instrumented.
# What they call elsewhere comes from the release build, since instrumenting it all takes minutes.
REST := build/release/libpodplan_archive.a
SANITIZERS := address,undefined,float-cast-overflow
FLAGS := -std=c17 -O1 -g -fno-sanitize-recover=all -D_XOPEN_SOURCE=700 \
  -D_DEFAULT_SOURCE -DPP_VERSION_TEXT='"fuzz"' -Iinclude -Isrc $(shell pkg-config --cflags json-c yaml-0.1 zlib)
LIBRARIES := $(shell pkg-config --libs json-c yaml-0.1 zlib) -lm -lpthread -ldl

named = $(shell sed -n 's|\*/$$||; s|.*Sources: ||p' fuzz/$(1).c)
sources = fuzz/$(1).c $(sort $(wildcard src/base/*.c $(named)))
objects = $(patsubst %.c,build/fuzz/objects/%.o,$(call sources,$(1)))

define target
build/fuzz/$(1): $(call objects,$(1)) $(REST)
	clang -fsanitize=fuzzer,$(SANITIZERS) $$^ $(LIBRARIES) -o $$@
endef
$(foreach name,$(basename $(notdir $(wildcard fuzz/*.c))),$(eval $(call target,$(name))))

build/fuzz/objects/%.o: %.c
	mkdir -p $(@D)
	clang $(FLAGS) -fsanitize=fuzzer-no-link,$(SANITIZERS) -MMD -MP -c $< -o $@

-include $(shell find build/fuzz -name '*.d' 2>/dev/null)
