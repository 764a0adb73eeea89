# make          build/memtrace
# make demo     profile a real program          (installs missing packages)
# make test     unit, end-to-end and VM tests   (installs missing packages)
# make test-vm  end-to-end tests inside QEMU    (installs missing packages)
# make lint     formatter and linters           (installs missing packages)
# make bench    memtrace beside perf            (installs missing packages)
# make bench-all  those and every other benchmark (installs missing packages)
# make fuzz     libFuzzer on every parser       (installs missing packages)
# make soak     the daemon under churn and kill (installs missing packages)
# make deb      build/memtrace_VERSION_amd64.deb (installs missing packages)
# make install  into $(DESTDIR)$(PREFIX); make uninstall removes it
# make test-packages  the package, its service and the image, from scratch (installs missing packages)
#
# SANITIZE=1 builds with ASan and UBSan, into build/sanitize. WERROR=1 makes warnings errors.

PREFIX ?= /usr/local
SYSCONFDIR = $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
DOCDIR = $(PREFIX)/share/doc/memtrace
BASHDIR = $(PREFIX)/share/bash-completion/completions
ZSHDIR = $(PREFIX)/share/zsh/site-functions
UNITDIR = $(PREFIX)/lib/systemd/system
SYSUSERSDIR = $(PREFIX)/lib/sysusers.d
BUILD ?= build$(if $(FUZZ),/fuzz,$(if $(SANITIZE),/sanitize))
CLANG ?= clang
STRIP_BPF ?= llvm-strip
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
PROTOC_C ?= protoc-c
PYTHON ?= /usr/bin/python3
# The sanitizers need only line tables, and take over twice as long to compile at -O2 -g.
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
WORKERS ?= 2
BENCHES ?= against_perf accuracy growth daemon_cost
OTHER_BENCHES := wide_host startup perfdata symbols annotate right_names diff_rates browser top \
	allocs stacks types_suite types_coverage footprint store_growth html_page push_cost \
	remedies

VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)
DATE = $(shell date -u +%F -d "$$(sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)")
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,MEMTRACE_CORPUS,MEMTRACE_PERF,MEMTRACE_KUBERNETES)
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	$(if $(WERROR),-Werror)
HARDENING := -fstack-protector-strong -fstack-clash-protection \
	$(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all) \
	$(if $(FUZZ),-fsanitize=fuzzer-no-link)
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -Iuser -Iinclude \
	-isystem $(BUILD)/bpf -isystem $(BUILD)/proto
ALL_CFLAGS = $(LANGUAGE) $(WARNINGS) $(HARDENING) $(SANITIZERS) -pthread $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) -Wl,-z,relro,-z,now $(LDFLAGS)
LIBRARIES := -lbpf -ldw -lelf -lZydis -ljansson -lsqlite3 -lzstd -lz -llzma -lprotobuf-c \
	-liberty -lncursesw -ltinfo -lm
BPF_FLAGS = -std=gnu17 -target bpf -mcpu=v3 -D__x86_64__ -Iinclude -Ivmlinux \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

SOURCES := $(sort $(shell find user -name '*.c'))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter user/cli/%,$(SOURCES)))
PPROF := $(BUILD)/proto/pprof.pb-c
LIBRARY_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out user/cli/%,$(SOURCES))) $(PPROF).o
VERSIONED := $(shell grep -l MEMTRACE_VERSION $(SOURCES))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
STORE_WRITER := $(BUILD)/tests/fuzz/write_stores
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))
C_FILES = $(shell find bpf include vmlinux user tests examples -name '*.[ch]' -o -name '*.cc')
JS_FILES = $(wildcard user/ui/html/assets/*.js)
SHELL_FILES = .ci/run debian/postrm $(wildcard tests/vm/*init) \
	$(shell find packaging scripts tests -name '*.sh' -o -name '*.bash')
TIDIED := $(addprefix tidy/,$(filter-out tests/vm/pmu/% %.h,$(C_FILES)))
LINTERS := lint-pmu lint-text $(TIDIED)
# How far the static analyzer follows the paths of one function. Its own 225000 is far slower.
ANALYZER_NODES ?= 12000
ANALYZER = -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

.PHONY: $(LINTERS)
.PHONY: all check-packages demo test test-vm test-packages test-programs lint format bench
.PHONY: bench-all fuzz fuzzers soak deb install uninstall clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/memtrace

check-packages:
	@scripts/packages.sh check build

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h include/*.h vmlinux/*.h) | check-packages
	@mkdir -p $(@D)
	@echo "BPF $<"
	@$(CLANG) $(BPF_FLAGS) -Wall -Wextra $(if $(WERROR),-Werror) -O2 -g \
		-fdebug-prefix-map="$(CURDIR)"=. -c $< -o $@
	@$(STRIP_BPF) -g $@

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@$(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(BUILD)/bpf/memtrace_stacks.bpf.o: bpf/memtrace.bpf.c

$(addprefix $(BUILD)/user/,collect/programs.o collect/programs_stacks.o symbols/kernel_names.o): \
	$(SKELETONS)

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: user/export/%.proto | check-packages
	@mkdir -p $(@D)
	@echo "PROTO $<"
	@$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c $(PPROF).h Makefile
	@$(CC) $(ALL_CFLAGS) -c $< -o $@

$(filter $(BUILD)/user/export/pprof%,$(LIBRARY_OBJECTS)) $(BUILD)/tests/unit/test_push.o: $(PPROF).h

$(BUILD)/user/ui/html/assets.o: $(wildcard user/ui/html/assets/*)

$(VERSIONED:%.c=$(BUILD)/%.o): debian/changelog
$(VERSIONED:%.c=$(BUILD)/%.o) $(VERSIONED:%=tidy/%): LANGUAGE += -DMEMTRACE_VERSION='"$(VERSION)"'

# With -g1, the assembler warns of each instruction that these tests keep as data.
$(BUILD)/tests/unit/test_recipe.o $(BUILD)/tests/unit/test_steps.o: ALL_CFLAGS += -g

$(BUILD)/%.o: %.c Makefile | check-packages
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libmemtrace.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/memtrace: $(CLI_OBJECTS) $(BUILD)/libmemtrace.a
	@echo "LINK $@"
	@$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libmemtrace.a
	@$(LINK) $^ $(LIBRARIES) -lcmocka -o $@

$(BUILD)/tests/bench/%: $(BUILD)/tests/bench/%.o $(BUILD)/libmemtrace.a
	@$(LINK) $^ $(LIBRARIES) -o $@

# Without FUZZ=1 a target gets a main() that only replays files, so the tests need no third build.
$(FUZZERS): %: %.o $(if $(FUZZ),,$(BUILD)/tests/fuzz/replay.o) $(BUILD)/libmemtrace.a
	@$(LINK) $(if $(FUZZ),-fsanitize=fuzzer) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

# Of the command line, these get the parser and the commands that only read files.
$(addprefix $(BUILD)/tests/fuzz/fuzz_,config http store): \
	$(addprefix $(BUILD)/user/cli/,parse.o perf_habits.o report.o annotate.o sharing.o diff.o)
$(addprefix $(BUILD)/tests/fuzz/fuzz_,jit proc): LIBRARIES += -Wl,--wrap=open,--wrap=fopen,--wrap=access
$(BUILD)/tests/fuzz/fuzz_http: LIBRARIES += -Wl,--wrap=queries__run,--wrap=request__wait,--wrap=board__cut

$(STORE_WRITER): $(STORE_WRITER).o $(BUILD)/libmemtrace.a
	@$(LINK) $^ $(LIBRARIES) -lcmocka -o $@

fuzzers: $(FUZZERS)

test-programs: $(BUILD)/memtrace $(UNIT_TESTS) $(FUZZERS) $(STORE_WRITER)

demo:
	@scripts/packages.sh install build demo
	@$(MAKE) --no-print-directory -s $(JOBS) all
	@$(AS_ROOT) scripts/demo.sh $(BUILD)/memtrace

# TESTS='-k chase' picks tests. With SANITIZE=1, only those that need no VM are run.
# WORKERS=0 runs them one by one; see tests/schedule.py.
test:
	@scripts/packages.sh install build deb test
	@$(MAKE) --no-print-directory $(JOBS) test-programs
	@$(AS_ROOT) $(PYTHON) -B -m pytest --build=$(BUILD) $(if $(SANITIZE),--sanitized) \
		--numprocesses=$(WORKERS) --dist=loadgroup $(TESTS)

# TESTS picks tests here too, and KERNELS=6.1 kernels.
test-vm:
	@scripts/packages.sh install build test
	@$(MAKE) --no-print-directory $(JOBS) all
	@$(AS_ROOT) $(PYTHON) -B tests/vm/suite.py --build=$(BUILD) $(KERNELS:%=--kernel=%) $(TESTS)

test-packages:
	@scripts/packages.sh install build deb test test-packages
	@$(MAKE) --no-print-directory deb
	@$(AS_ROOT) $(PYTHON) -B -m pytest --build=$(BUILD) $(or $(TESTS),tests/packages)

# ARGS='--seconds 60 store' shortens the run, or picks targets.
fuzz:
	@scripts/packages.sh install build test fuzz
	@$(MAKE) --no-print-directory -s $(JOBS) all $(STORE_WRITER)
	@$(MAKE) --no-print-directory -s $(JOBS) FUZZ=1 SANITIZE=1 CC=$(CLANG) fuzzers
	@$(AS_ROOT) $(PYTHON) -B tests/fuzz/run.py --build=$(BUILD) $(ARGS)

# ARGS='--minutes 5 --kills 10' shortens it.
soak:
	@scripts/packages.sh install build test
	@$(MAKE) --no-print-directory -s $(JOBS) all
	@$(AS_ROOT) $(PYTHON) -B tests/soak/soak.py --build=$(BUILD) $(ARGS)

# BENCHES=stacks picks scripts of tests/bench.
bench:
	@scripts/packages.sh install build test bench
	@$(MAKE) --no-print-directory -s $(JOBS) all $(BUILD)/tests/bench/store_replay \
		$(BUILD)/tests/bench/wide_tables
	@for name in $(BENCHES); do \
		$(AS_ROOT) $(PYTHON) -B tests/bench/$$name.py $(BUILD)/memtrace || exit; done

bench-all:
	@$(MAKE) --no-print-directory bench BENCHES="$(BENCHES) $(OTHER_BENCHES)"

lint:
	@scripts/packages.sh install build test lint
	@$(MAKE) --no-print-directory --output-sync $(JOBS) $(LINTERS)

lint-text:
	@echo "clang-format, tsc, shellcheck, flake8, layers"
	@clang-format --dry-run --Werror $(C_FILES) $(JS_FILES)
	@tsc --allowJs --checkJs --strict --noEmit --target es2021 --lib es2021,dom,dom.iterable \
		$(JS_FILES)
	@shellcheck $(SHELL_FILES)
	@flake8 tests
	@scripts/check-layers.sh

lint-pmu:
	@echo "TIDY tests/vm/pmu"
	@tests/vm/pmu/tidy.sh $(ANALYZER)

# `make tidy/user/base/text.c` checks one file.
tidy/%: TIDY_FLAGS = $(LANGUAGE)
# This is also where clang's own warnings are checked.
tidy/user/% tidy/tests/unit/% tidy/tests/fuzz/%: TIDY_FLAGS = $(LANGUAGE) $(WARNINGS) -Werror
tidy/%.cc: TIDY_FLAGS = -std=gnu++17
tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
$(TIDIED): tidy/%: $(SKELETONS) $(PPROF).h
	@echo "TIDY $*"
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) $(ANALYZER)

format:
	clang-format -i $(C_FILES) $(JS_FILES)

deb:
	@scripts/packages.sh install build deb
	@scripts/deb.sh $(BUILD)

FILL_IN = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@DATE@|$(DATE)|' -e 's|@BINDIR@|$(BINDIR)|' \
	-e 's|@SYSCONFDIR@|$(SYSCONFDIR)|' -e 's|@DOCDIR@|$(DOCDIR)|'
CONFIG = $(DESTDIR)$(SYSCONFDIR)/memtrace/daemon.conf
PUT = install -D -m 644

# It writes nothing in the tree, which may belong to another user, and keeps an existing $(CONFIG).
install: all
	install -D -m 755 $(BUILD)/memtrace "$(DESTDIR)$(BINDIR)/memtrace"
	page=$$($(BUILD)/memtrace manual < packaging/memtrace.1.in) && printf '%s\n' "$$page" | \
		$(FILL_IN) | $(PUT) /dev/stdin "$(DESTDIR)$(MANDIR)/man1/memtrace.1"
	$(FILL_IN) packaging/memtrace.service.in | \
		$(PUT) /dev/stdin "$(DESTDIR)$(UNITDIR)/memtrace.service"
	$(PUT) packaging/memtrace.sysusers "$(DESTDIR)$(SYSUSERSDIR)/memtrace.conf"
	$(PUT) packaging/completion/memtrace.bash "$(DESTDIR)$(BASHDIR)/memtrace"
	$(PUT) packaging/completion/_memtrace "$(DESTDIR)$(ZSHDIR)/_memtrace"
	$(PUT) -t "$(DESTDIR)$(DOCDIR)" README.md LICENSE
	$(PUT) -t "$(DESTDIR)$(DOCDIR)/docs" docs/*.md docs/*.png
	$(PUT) -t "$(DESTDIR)$(DOCDIR)/examples" examples/*.c
	[ -e "$(CONFIG)" ] || $(PUT) packaging/daemon.conf "$(CONFIG)"

# The store stays, and so does a $(CONFIG) that has been edited.
uninstall:
	rm -rf "$(DESTDIR)$(BINDIR)/memtrace" "$(DESTDIR)$(MANDIR)/man1/memtrace.1" \
		"$(DESTDIR)$(UNITDIR)/memtrace.service" "$(DESTDIR)$(SYSUSERSDIR)/memtrace.conf" \
		"$(DESTDIR)$(BASHDIR)/memtrace" "$(DESTDIR)$(ZSHDIR)/_memtrace" \
		"$(DESTDIR)$(DOCDIR)"
	if cmp -s packaging/daemon.conf "$(CONFIG)"; then rm "$(CONFIG)" && \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(SYSCONFDIR)/memtrace"; fi

clean:
	rm -rf $(BUILD)

-include $(CLI_OBJECTS:.o=.d) $(LIBRARY_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
-include $(wildcard $(BUILD)/tests/bench/*.d $(BUILD)/tests/fuzz/*.d)
