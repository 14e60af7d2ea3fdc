//! What release 0.1.0 offered and stored keeps working.

mod command_state;
mod library_state;
mod surface;
mod values;
