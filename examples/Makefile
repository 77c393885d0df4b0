# Builds PROGRAM-MODEL into $(BUILD), for example `make jacobi-openmp stream-openacc`.
# Each file in make/ has the rule of one model, and says what it needs.

BUILD ?= build
PROGRAMS = stream jacobi matmul gramschmidt
OPTIMISE ?= -O2 -g

.PHONY: all clean
.SECONDARY:
all: $(PROGRAMS:%=%-openmp) $(PROGRAMS:%=%-openacc) stream-host jacobi-host heat-host heat-openmp

include make/*.mk

stream-%: $(BUILD)/stream-% ;
jacobi-%: $(BUILD)/jacobi-% ;
heat-%: $(BUILD)/heat-% ;
matmul-%: $(BUILD)/matmul-% ;
gramschmidt-%: $(BUILD)/gramschmidt-% ;

$(BUILD):
	mkdir -p $@

clean:
	rm -f $(PROGRAMS:%=$(BUILD)/%-*) $(BUILD)/heat-*
