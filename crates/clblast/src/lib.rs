//! CLBlast's tables and tuners.
