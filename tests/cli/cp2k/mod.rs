//! CP2K logs.
