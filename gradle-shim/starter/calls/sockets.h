/* The rows of calls.h for sockets. */

/* sockets.c */
ROW(socket, IF_ANY(0, AF_NETLINK), without_audit(open_netlink(arg), arg))
ROW(bind, ALWAYS, with_address_in(call))
ROW(connect, ALWAYS, with_address_in(call))
ROW(sendto, IF_SET_OR_ROUTE(4), with_address_in(call))
ROW(accept, ALWAYS, with_address_out(call))
ROW(accept4, IF_SET(1), with_address_out(call))
ROW(getpeername, ALWAYS, with_address_out(call))
ROW(getsockname, ALWAYS, with_address_out(call))
ROW(recvfrom, IF_SET_OR_ROUTE(4), with_address_out(call))
ROW(sendmsg, ALWAYS, send_message(arg[0], arg[1], arg[2]))
ROW(sendmmsg, ALWAYS, send_batch(arg))
ROW(recvmsg, ALWAYS, receive_message(arg))

/* ports.c and stand_ins.c */
ROW(listen, IF_PRIVATE_PORTS, listen_privately(arg[0], arg[1]))
ROW(setsockopt, IF_PRIVATE_PORTS, set_socket_option(arg))
ROW(getsockopt, IF_PRIVATE_PORTS, get_socket_option(arg))
ROW(epoll_ctl, IF_PRIVATE_PORTS, control_epoll(arg))
