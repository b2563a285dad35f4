#pragma once

namespace feedbench {

/// The CPU time that it takes on this machine to hand a batch from a worker to the loop: fresh
/// shared memory is filled, mapped again and given back. Measuring it takes some ms.
double handover_ms(double batch_bytes);

}  // namespace feedbench
