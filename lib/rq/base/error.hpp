#pragma once

#include <stdexcept>
#include <string>

namespace rq {

/// The exit statuses that all commands share.
enum class Exit {
  done = 0,
  failure = 1,
  bad_input = 2,
  no_fit = 3,
  full = 4,
  refused = 5,
  unreachable = 6,
  job_failed = 7,
};

/// A failure with a message for the user: what, where and what to try.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, Exit status = Exit::failure)
      : std::runtime_error(message), status_(status) {}
  Exit status() const { return status_; }

 private:
  Exit status_;
};

/// Bad usage, a bad profile or a bad input file.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(message, Exit::bad_input) {}
};

/// The scheduler gave no answer that can be trusted, which says nothing about any job.
class UnreachableError : public Error {
 public:
  explicit UnreachableError(const std::string& message) : Error(message, Exit::unreachable) {}
};

/// This scheduler, or this site's set-up of it, cannot do what was asked.
class UnsupportedError : public Error {
 public:
  explicit UnsupportedError(const std::string& message) : Error(message, Exit::refused) {}
};

}  // namespace rq
