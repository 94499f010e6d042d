/* The rows of calls.h for calls with a path. */

/* files.c */
ROW(openat, ALWAYS, open_file(arg))
ROW(newfstatat, ALWAYS, file_status(arg))
ROW(statx, ALWAYS, extended_status(arg))
ROW(readlinkat, ALWAYS, show_link(arg))
ROW(getcwd, ALWAYS, show_working_folder(arg))
ROW(getdents64, ALWAYS, list_folder(arg))
#ifdef __x86_64__
ROW(getdents, ALWAYS, list_folder_as_of_old(arg))
#endif
ROW(symlinkat, ALWAYS, make_link(arg))
ROW(linkat, ALWAYS, with_two_paths(call))
ROW(renameat, ALWAYS, with_two_paths(call))
ROW(renameat2, ALWAYS, with_two_paths(call))
ROW(mkdirat, ALWAYS, at_folder(call, ENTRY))
ROW(mknodat, ALWAYS, at_folder(call, ENTRY))
ROW(unlinkat, ALWAYS, at_folder(call, ENTRY))
ROW(faccessat, ALWAYS, at_folder(call, FOLLOW))
ROW(fchmodat, ALWAYS, after_changing_mode(at_folder(call, FOLLOW), arg))
ROW(fchownat, ALWAYS, after_giving_away(after_changing_owner(at_folder(call, following(arg[4])), arg)))
ROW(utimensat, ALWAYS, at_folder(call, following(arg[3])))
ROW(inotify_add_watch, ALWAYS, with_path(call, 1, arg[2] & IN_DONT_FOLLOW ? NO_FOLLOW : FOLLOW))
ROW(chdir, ALWAYS, with_path(call, 0, FOLLOW))
ROW(statfs, ALWAYS, with_path(call, 0, FOLLOW))
ROW(truncate, ALWAYS, with_path(call, 0, FOLLOW))

/* attributes.c */
ROW(getxattr, ALWAYS, after_reading_attribute(with_path(call, 0, FOLLOW), arg))
ROW(setxattr, ALWAYS, after_changing_attribute(with_path(call, 0, FOLLOW), arg))
ROW(listxattr, ALWAYS, without_label(with_path(call, 0, FOLLOW), arg))
ROW(removexattr, ALWAYS, after_changing_attribute(with_path(call, 0, FOLLOW), arg))
ROW(lgetxattr, ALWAYS, after_reading_attribute(with_path(call, 0, NO_FOLLOW), arg))
ROW(lsetxattr, ALWAYS, after_changing_attribute(with_path(call, 0, NO_FOLLOW), arg))
ROW(llistxattr, ALWAYS, without_label(with_path(call, 0, NO_FOLLOW), arg))
ROW(lremovexattr, ALWAYS, after_changing_attribute(with_path(call, 0, NO_FOLLOW), arg))
ROW(fgetxattr, ALWAYS, after_reading_attribute(as_given(call), arg))
ROW(fsetxattr, ALWAYS, after_changing_attribute(as_given(call), arg))
ROW(flistxattr, ALWAYS, without_label(as_given(call), arg))
ROW(fremovexattr, ALWAYS, after_changing_attribute(as_given(call), arg))

/* proc.c */
ROW(lseek, IF_BOTH_ZERO(1), rewind_file(arg))
