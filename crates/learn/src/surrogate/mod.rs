//! Learners that choose what to measure next in a space of any parameters.
