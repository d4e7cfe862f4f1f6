mod checking;
mod editing;
mod files;
mod random;
mod renaming;
mod support;
