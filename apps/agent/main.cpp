#include <unistd.h>

#include "rq/agent/command.hpp"

int main(int argc, char** argv) {
  try {
    return rq::run_agent({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    rq::os::write_all(STDERR_FILENO, std::string("rq-agent: ") + error.what() + "\n");
    return 1;
  }
}
