/* updates COPIES: sends a few bytes to the device, again and again. */
#include <stdlib.h>

int main(int argc, char **argv) {
    double few[8] = {0};
#pragma omp target data map(few)
    for (long left = atol(argv[1]); left > 0; left--) {
#pragma omp target update to(few)
    }
}
