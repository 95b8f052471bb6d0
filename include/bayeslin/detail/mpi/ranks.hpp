// Collective steps on MPI that either succeed on every rank or throw on every rank.
#pragma once

// Only the C interface is used. Without these, mpi.h asks for the old C++ bindings, which are a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <array>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>

#include "bayeslin/detail/core/error.hpp"
#include "bayeslin/detail/core/list.hpp"

#if !BAYESLIN_EXCEPTIONS
#error "bayeslin's MPI functions pass errors between ranks as exceptions, which are turned off"
#endif

namespace bayeslin::detail {

/// A private copy of a communicator, so that these messages cannot meet the caller's. Values travel as their bytes.
class Ranks {
 public:
  Ranks(Where where, MPI_Comm communicator) : where_(where) {
    int started = 0;
    int ended = 0;
    int inter = 0;
    check(MPI_Initialized(&started));
    check(MPI_Finalized(&ended));
    if (started == 0 || ended != 0) refuse<std::runtime_error>(where, {"call this between MPI_Init and MPI_Finalize"});
    if (communicator == MPI_COMM_NULL) refuse_shape(where, {"the communicator is MPI_COMM_NULL"});
    check(MPI_Comm_test_inter(communicator, &inter));
    if (inter != 0) refuse_shape(where, {"the communicator joins two groups; merge them with MPI_Intercomm_merge"});
    check(MPI_Comm_rank(communicator, &rank_));
    check(MPI_Comm_size(communicator, &size_));
    check(MPI_Comm_dup(communicator, &communicator_));
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() { MPI_Comm_free(&communicator_); }

  /// The lowest rank on which `condition` holds, or -1.
  [[nodiscard]] int first_with(bool condition) const {
    int first = condition ? rank_ : size_;
    check(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, communicator_));
    return first == size_ ? -1 : first;
  }

  /// The `values` of `root`, however many.
  template <class Sequence>
  [[nodiscard]] Sequence from(int root, Sequence values) const {
    auto count = static_cast<std::uint64_t>(values.size());
    broadcast(root, &count, sizeof count);
    values.resize(count);
    broadcast(root, values.data(), count * sizeof(*values.data()));
    return values;
  }

  /// Runs `step`, which must not communicate. If it throws anywhere, all throw the error of the lowest such rank.
  template <class Step>
  void together(const Step& step) const {
    std::string failure;  // A letter for the type, then the message.
    try {
      step();
    } catch (const std::invalid_argument& error) {
      failure = join({"s", error.what()});
    } catch (const std::domain_error& error) {
      failure = join({"v", error.what()});
    } catch (const std::exception& error) {
      failure = join({"r", error.what()});
    } catch (...) {
      failure = "ran exception that is not a std::exception";
    }
    const int culprit = first_with(!failure.empty());
    if (culprit < 0) return;
    failure = from(culprit, failure);
    const std::string cause = join({"rank ", culprit, ": ", failure.c_str() + 1});
    if (failure[0] == 's') refuse_shape(where_, {cause});
    if (failure[0] == 'v') refuse_value(where_, {cause});
    refuse<std::runtime_error>(where_, {cause});
  }

  /// Sums up a binomial tree, in an order that depends on the number of ranks alone, and leaves the total in everyone's
  /// `message`, which has one size on all. `absorb` adds the message to this rank's sum; `write` puts that sum there.
  template <class Absorb, class Write>
  void reduce(List<char>& message, const Absorb& absorb, const Write& write) const {
    const auto bytes = static_cast<int>(message.size());
    std::exception_ptr failure;
    const auto attempt = [&failure](const auto& step) {
      try {
        step();
      } catch (...) {
        failure = std::current_exception();  // The others are waiting for messages, so go on.
      }
    };
    int gap = 1;
    for (; gap < size_ && (rank_ & gap) == 0; gap *= 2) {
      if (rank_ + gap >= size_) continue;
      check(MPI_Recv(message.data(), bytes, MPI_BYTE, rank_ + gap, 0, communicator_, MPI_STATUS_IGNORE));
      attempt(absorb);
    }
    attempt(write);
    if (rank_ != 0) check(MPI_Send(message.data(), bytes, MPI_BYTE, rank_ - gap, 0, communicator_));
    together([&failure] {
      if (failure) std::rethrow_exception(failure);
    });
    broadcast(0, message.data(), static_cast<std::size_t>(bytes));
  }

 private:
  void broadcast(int root, void* data, std::size_t bytes) const {
    check(MPI_Bcast(data, static_cast<int>(bytes), MPI_BYTE, root, communicator_));
  }

  /// By default MPI ends the job itself; it returns a failure only under an error handler of the caller's.
  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    refuse<std::runtime_error>(where_, {"MPI failed: ", text.data()});
  }

  Where where_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace bayeslin::detail
