// zig's libc++ for WASI is built without threads. With one thread, a lock has nothing to do.
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

std::mutex::~mutex() noexcept {}
void std::mutex::lock() {}
void std::mutex::unlock() noexcept {}
std::condition_variable::~condition_variable() {}
void std::condition_variable::notify_all() noexcept {}
void std::condition_variable::notify_one() noexcept {}

// ruy refers to these, for threads that it is never allowed.
void std::condition_variable::wait(unique_lock<mutex>&) noexcept { std::abort(); }
std::thread::~thread() { std::abort(); }
void std::thread::join() { std::abort(); }
std::__thread_struct::__thread_struct() { std::abort(); }
std::__thread_struct::~__thread_struct() { std::abort(); }
std::__thread_specific_ptr<std::__thread_struct>& std::__thread_local_data() { std::abort(); }
