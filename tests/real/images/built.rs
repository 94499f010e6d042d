//! Images built from Debian's packages.
