//! Every feature, with its group, in the order of the columns.
//!
//! Stored models depend on this order and on each value: a change needs a new model format.
//!
//! A `_cost` is a count of some work for one product, over the roofline time of the tuning workload (of the workload
//! itself, among the workload's features). So one rule holds for all sizes. A *step* is one of the k outer products
//! that a thread adds to its tile, and a *pass* is one access to all banks of shared memory.
//!
//! The names are those for DBCSR's algorithms. `tensor.rs` says what a tensor-core kernel has in each column.

use super::column::{Column, Group, concatenate, features, log2};

/// [`KernelFeatures`] as a learner reads them.
pub(crate) type KernelRow = [f32; KernelFeatures::WIDTH];
/// [`WorkloadFeatures`] and then [`StreamFeatures`], as a learner reads them.
pub(crate) type WorkloadRow = [f32; WORKLOAD_WIDTH];
/// Its columns.
pub(crate) const WORKLOAD_WIDTH: usize = WorkloadFeatures::WIDTH + StreamFeatures::WIDTH;

features! {
    /// What follows from the shape and the parameters alone.
    struct KernelFeatures {
        logarithmic {
            m in Problem,
            n in Problem,
            k in Problem,
            /// Elements of C.
            result_size in Problem,
            /// Elements of A and B.
            operand_size in Problem,
            /// Multiplications for each element of A and B.
            arithmetic_intensity in Problem,
            roofline_us in Problem,

            tile_m in Tiling,
            tile_n in Tiling,
            /// The depth of a slab of A and B.
            w in Slabs,
            /// The columns of a slab of C.
            v in Slabs,
            threads in Tiling,
            grouping in Grouping,
            tile_area in Tiling,
            /// Tiles down C.
            tile_rows in Tiling,
            /// Tiles across C.
            tile_columns in Tiling,
            /// Warps that have tiles.
            active_warps in Tiling,
            /// Operands that a step reads for each multiplication.
            operands_per_multiplication in Tiling,
            /// The fraction of the active warps' lanes that have a tile.
            lane_utilisation in IdleLanes,
            /// The fraction of the active warps' multiplications that land in C.
            useful_work in IdleLanes,

            shared_bytes in Occupancy,
            /// Elements in a slab of A and B.
            slab_size in Slabs,
            /// What a thread loads of a slab of A.
            loads_a in Slabs,
            /// What a thread loads of a slab of B.
            loads_b in Slabs,
            /// Their sum.
            loads in Slabs,
            /// Slabs of A and B.
            input_slabs in Slabs,
            /// Slabs of C.
            output_slabs in Slabs,
            /// What a thread stores of all slabs of C.
            stores in Slabs,
            /// The fraction of the threads' loads that have an element to move.
            load_utilisation in Slabs,
            /// The same for their stores.
            store_utilisation in Slabs,

            register_cap in Registers,
            live_registers in Registers,
            /// A thread's multiplications in the unrolled loop over a slab.
            multiplications_per_slab in Registers,
            /// The register cap over what the tile's sums and the addresses take.
            cap_over_accumulators in Registers,
            /// A thread's reads of shared memory in that loop.
            reads_per_slab in SharedReads,

            /// A warp's passes for one element of A.
            passes_a_per_warp in SharedReads,
            /// A warp's passes for one element of B.
            passes_b_per_warp in SharedReads,
            passes_per_multiplication in SharedReads,
            /// The passes of all steps.
            pass_cost in SharedReads,
            /// Those, and the passes that move the operands and the result.
            shared_memory_cost in SharedReads,
            /// The warps' instructions that read shared memory.
            read_cost in SharedReads,
            /// The warps' instructions that multiply, idle lanes and padding included.
            arithmetic_cost in IdleLanes,
            /// Every thread waits at barriers for each slab.
            barrier_cost in Slabs,
            /// The threads' loads of all slabs.
            load_cost in Slabs,
            /// Each slab of C takes the active warps through their tiles.
            output_cost in Slabs,
            /// The atomic adds to C, at the end of each group and each run.
            atomic_cost in Grouping,
        }
        linear {
            is_tiny in Algorithm,
            is_small in Algorithm,
            is_medium in Algorithm,
            is_large_db1 in Algorithm,
            is_large_db2 in Algorithm,

            m_is_even in Problem,
            n_is_even in Problem,
            k_is_even in Problem,
            tile_rows_are_even in SharedReads,
            tile_rows_are_power_of_two in SharedReads,
            /// Whether a column of A fills whole sectors of global memory.
            column_is_aligned in Problem,
            /// How many of A and B do.
            aligned_operands in Problem,
            /// Whether a slab of A does.
            slab_a_is_aligned in Slabs,
            /// Whether a slab of B does.
            slab_b_is_aligned in Slabs,
            /// The fraction of the reads of A that the compiler can pair into 16 bytes.
            paired_reads_a in SharedReads,
            /// The same for B.
            paired_reads_b in SharedReads,
            tile_divides_m in IdleLanes,
            tile_divides_n in IdleLanes,
            tile_is_one_row in Tiling,
            tile_is_one_column in Tiling,

            /// The depth that whole slabs leave of k, as a fraction of a slab.
            partial_slab in Slabs,
            w_divides_k in Slabs,
            w_is_k in Slabs,
            has_one_whole_slab in Slabs,
            has_two_whole_slabs in Slabs,
            v_is_n in Slabs,

            is_one_warp in Tiling,
            every_thread_has_a_tile in IdleLanes,
            /// Whether the block's warps spread evenly over a multiprocessor's schedulers.
            fills_schedulers_evenly in Tiling,
            /// The fraction of the threads that are in active warps.
            active_threads in IdleLanes,
            registers_are_uncapped in Registers,
            /// How far the cap lies above the live registers, squeezed into -1..1.
            live_register_headroom in Registers,
            is_ungrouped in Grouping,
            /// Whether the threads need more than one turn to load their group's entries.
            entries_take_several_loads in Grouping,
        }
    }
}

features! {
    /// What follows once a kernel's registers are estimated.
    struct OccupancyFeatures {
        logarithmic {
            registers in Registers,
            /// On one multiprocessor, with that many registers.
            resident_blocks in Occupancy,
            /// Their direct estimate over that number, which departs from 1 near a threshold of registers.
            expected_over_resident_blocks in Occupancy,
            resident_threads in Occupancy,
            /// A slab of A and B for each resident block.
            bytes_in_flight in Occupancy,
            /// Those over what shared memory leaves of the first-level cache.
            cache_pressure in Occupancy,
            /// How often the grid of the tuning workload fills the GPU.
            tuning_waves in Grouping,
        }
        linear {
            spill in Registers,
            /// The fraction of a multiprocessor's shared memory that the resident blocks take.
            shared_memory_used in Occupancy,
            /// How far the cap lies above the registers, squeezed into -1..1.
            register_headroom in Registers,
            /// The fraction of a warp for which a scheduler has registers left.
            partial_warp in Registers,
            /// How full the waves of the tuning workload are, on average.
            tuning_wave_fill in Grouping,
            long_wave_fill in Grouping,
            short_wave_fill in Grouping,
            tuning_takes_one_wave in Grouping,
            tuning_takes_two_waves in Grouping,
        }
    }
}

features! {
    /// A closer count of a product's accesses to memory. Models of version 1 lack these.
    struct AccessFeatures {
        logarithmic {
            /// The passes of all steps, with the pairs that the buffer's alignment allows.
            aligned_pass_cost in SharedReads,
            /// The warps' instructions that read shared memory, likewise.
            aligned_read_cost in SharedReads,
            /// The warps' instructions that load A and B, of which a partial slab takes fewer.
            load_instruction_cost in Slabs,
            /// The passes of reading, loading and storing, which all take the same path.
            data_path_cost in SharedReads,
            /// Those over the cycles of the multiplications.
            data_path_over_arithmetic in SharedReads,
            /// All of the warps' instructions that multiply, read, load or store.
            instruction_cost in SharedReads,
            /// The warps' instructions that add a block to C.
            atomic_instructions in Slabs,
        }
        linear {
            /// Whether the buffer starts at a multiple of 16 bytes. It lies behind the group's entries.
            buffer_is_aligned in Grouping,
            /// Whether the slab of B does, which lies behind that of A.
            buffer_b_is_aligned in SharedReads,
            /// The fraction of the reads of A that are then paired.
            aligned_pairs_a in SharedReads,
            aligned_pairs_b in SharedReads,
            has_one_tile_row in Tiling,
            has_one_tile_column in Tiling,
            /// Whether a slab of C holds whole tiles.
            tile_divides_v in Slabs,
        }
    }
}

features! {
    /// What follows for one workload.
    struct WorkloadFeatures {
        logarithmic {
            stack_size in Problem,
            mean_run in Problem,
            roofline_us in Problem,
            /// How often the grid fills the GPU.
            waves in Grouping,
            /// The fraction of the entries after which a block adds its sums to C.
            flushes_per_entry in Grouping,
            /// The atomic adds of the whole stack.
            atomic_cost in Grouping,
            /// The elements of all blocks of A, B and C that the stack touches.
            footprint in Problem,
            /// The entries that follow one another: a group in each wave.
            serial_cost in Grouping,
            /// The blocks of the busiest multiprocessor, over the mean.
            imbalance in Grouping,
        }
        linear {
            /// How full the waves are, on average.
            wave_fill in Grouping,
            takes_one_wave in Grouping,
            /// How far the grid exceeds one wave, squeezed into -1..1.
            first_wave_overflow in Grouping,
        }
    }
}

features! {
    /// What tells DBCSR's own stacks, and several streams, from a lone random stack. Models of version 1 lack these.
    struct StreamFeatures {
        logarithmic {
            streams in Problem,
            /// The products that read one block of A or B.
            reuse in Problem,
            /// The share of the matrices' blocks that are set.
            fill in Problem,
            /// The bins that a binned stack's C blocks reach, over all. With few, their products alternate.
            reachable_bins in Problem,
            /// A product's roofline time over that on the tuning workload, which a kernel's own costs refer to.
            relative_roofline in Problem,
            /// How often the grids of all streams fill the GPU.
            concurrent_waves in Grouping,
            /// Adjacent runs share their blocks of A.
            runs_per_group in Grouping,
            /// The warps of the busiest scheduler over the mean, if the launch has the GPU to itself.
            scheduler_imbalance in Grouping,
            /// The atomic adds of the whole stack, without those that aligned groups save.
            aligned_atomic_cost in Grouping,
        }
        linear {
            /// The fraction of the groups that end where a full bin or a dense matrix's run ends.
            aligned_groups in Grouping,
            is_binned in Problem,
            is_concurrent in Problem,
            /// It is the last, where a stored network is asked whether it has seen any.
            is_like_dbcsrs in Problem,
        }
    }
}
