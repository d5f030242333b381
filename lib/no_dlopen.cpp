// SQLite can load extensions, and dlopen in a static program needs the very glibc that it was linked with.
// rq loads none, so static builds link SQLite's call to this refusal (with --wrap=dlopen).
extern "C" void* __wrap_dlopen(const char* /*file*/, int /*mode*/) { return nullptr; }
