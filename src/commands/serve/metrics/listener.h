/* The socket that scrapers connect to. */
#ifndef JT_SERVE_METRICS_LISTENER_H
#define JT_SERVE_METRICS_LISTENER_H

/*
 * Listens on "127.0.0.1:PORT", "[::1]:PORT" or "localhost:PORT", and returns the socket. Names are
 * never looked up. Fails with EINVAL if the text is no such address.
 */
int jt_listener_open(const char *address);

/* The one that the kernel chose, if port 0 was asked for. */
unsigned jt_listener_port(int listener);

/* 1 if only this machine can reach the address, 0 if others may, or a failure as above. */
int jt_listener_is_local(const char *address);

#endif
