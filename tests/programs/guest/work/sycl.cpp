#include <sycl/sycl.hpp>

class launch;

extern "C" void launch_once() {
    static auto *queue = new sycl::queue;
    queue->single_task<launch>([] {}).wait();
}
