mod add;
mod doctor;
mod help;
mod init;
mod shim;
