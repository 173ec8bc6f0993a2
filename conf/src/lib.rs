//! Every setting, declared once; variables; config files.
