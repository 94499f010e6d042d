// Bare loops for starter.rs: `loop stat|open COUNT PATH`, or `loop udp COUNT`.
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void stat_file(long count, const char *path) {
  struct stat status;
  while (count--)
    if (stat(path, &status)) err(1, "%s", path);
}

static void open_file(long count, const char *path) {
  while (count--)
    if (close(open(path, O_RDONLY))) err(1, "%s", path);
}

// Each datagram names its address both ways, as a server's do.
static void send_to_self(long count) {
  struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}, sender;
  socklen_t size = sizeof self;
  struct pollfd wait = {.fd = socket(AF_INET, SOCK_DGRAM, 0), .events = POLLIN};
  if (bind(wait.fd, (void *)&self, size) || getsockname(wait.fd, (void *)&self, &size)) err(1, "bind");
  char data[64] = {0};
  while (count--)
    if (sendto(wait.fd, data, sizeof data, 0, (void *)&self, sizeof self) < 0 || poll(&wait, 1, 1000) != 1 ||
        recvfrom(wait.fd, data, sizeof data, 0, (void *)&sender, &size) != sizeof data)
      err(1, "udp");
}

int main(int argc, char **argv) {
  if (argc == 4 && !strcmp(argv[1], "stat")) stat_file(atol(argv[2]), argv[3]);
  else if (argc == 4 && !strcmp(argv[1], "open")) open_file(atol(argv[2]), argv[3]);
  else if (argc == 3 && !strcmp(argv[1], "udp")) send_to_self(atol(argv[2]));
  else errx(2, "unknown loop");
  puts("done");
}
