// Usage: labels COUNT PREFIX. Launches that many kernels, each under a label of its own.
#include <Kokkos_Core.hpp>
#include <string>

int main(int argc, char **argv) {
  const int count = std::stoi(argv[1]);
  const std::string prefix = argv[2];
  Kokkos::ScopeGuard guard(argc, argv);
  for (int kernel = 0; kernel < count; kernel++)
    for (int launch = 0; launch <= kernel % 3; launch++)
      Kokkos::parallel_for(prefix + std::to_string(kernel), 1, KOKKOS_LAMBDA(int){});
}
