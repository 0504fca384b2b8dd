# Short names for the usual CMake commands. docs/developing.md describes them.

BUILD ?= build
JOBS ?= $(shell nproc)
# Further arguments for CMake, such as -DJOULETAP_SANITIZE=thread.
CMAKE_FLAGS ?=
# Runs only the tests, rigs or benchmarks of this name.
ONLY ?=
# Leaves out the tests of this name.
SKIP ?=

# Only a new build folder heeds this.
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
MAKEFLAGS += --no-print-directory

configure = cmake -S . -B $(BUILD) $(if $(PREFIX),-DCMAKE_INSTALL_PREFIX=$(PREFIX)) $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo install deb rpm tarball test test-build test-rigs bench lint clean
.NOTPARALLEL:

all:
	@tools/install-packages build
	$(configure)
	$(compile)

demo: all
	$(BUILD)/jouletap run -- $(BUILD)/examples/heat

install: all
	cmake --install $(BUILD)

# Built afresh: a package's headers keep their old dates, so make cannot see an upgrade.
deb rpm: BUILD = build-$@
deb rpm: PREFIX ?= /usr
deb rpm:
	@tools/install-packages build $@
	rm -f $(BUILD)/CMakeCache.txt $(BUILD)/jouletap*.$@
	$(configure) -DCMAKE_BUILD_TYPE=Release
	$(compile) --clean-first
	cd $(BUILD) && cpack -G $(if $(filter deb,$@),DEB,RPM)

tarball:
	@tools/tarball $(BUILD)

test-build:
	@tools/install-packages build test
	$(configure) -DJOULETAP_TESTS=ON
	$(compile)

test: test-build
	tools/check-skips $(BUILD) ctest --output-on-failure --parallel $(JOBS) \
	    $(if $(ONLY),-R '$(value ONLY)') $(if $(SKIP),-E '$(value SKIP)')

test-rigs: test-build
	@tools/install-packages rigs
	tools/run-rigs $(BUILD) $(ONLY)

bench:
	@tools/install-packages build test bench
	$(configure) -DJOULETAP_BENCH=ON
	$(compile) --target bench
	$(BUILD)/bench/bench $(ONLY)

lint:
	@tools/install-packages build test bench lint
	$(configure) -DJOULETAP_TESTS=ON -DJOULETAP_BENCH=ON
	tools/lint $(BUILD)

clean:
	cmake --build $(BUILD) --target clean
