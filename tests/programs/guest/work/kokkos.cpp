#include <Kokkos_Core.hpp>

extern "C" void launch_once() {
    if (!Kokkos::is_initialized())
        Kokkos::initialize();
    Kokkos::parallel_for("launch", 1, [](int) {});
}
