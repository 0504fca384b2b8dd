/* The server's limits, with a patience short enough to outwait. All of it is on loopback. */
#include "commands/serve/metrics/http.h"

#include "commands/serve/metrics/exporter.h"
#include "commands/serve/metrics/listener.h"
#include "support/check.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUEST "GET /page HTTP/1.1\r\nHost: test\r\n\r\n"

enum {
    ROUNDS = 5000 /* of a millisecond; only a failing test takes them all */
};

static struct jt_exporter exporter;
static struct jt_http *http;
static size_t page_size;
static uint64_t latest_client;

static char *render(void *context, uint64_t client, size_t *length)
{
    (void)context;
    latest_client = client;
    *length = page_size;
    return page_size ? calloc(1, page_size) : NULL;
}

static void start(int64_t patience_ns)
{
    struct jt_arena arena = {0};

    if (jt_exporter_open(&exporter, &arena, &(struct jt_listen_options){.address = "127.0.0.1:0"}))
        fail_msg("%s", jtap_last_error());
    jt_arena_free(&arena);
    page_size = 5;
    http = exporter.http->start(
        exporter.listener,
        &(struct jt_http_page){"/page", "text/test", render, NULL, patience_ns, {0}});
    assert_non_null(http);
}

static int stop(void **state)
{
    (void)state;
    exporter.http->stop(http);
    return 0;
}

static void serve(void)
{
    exporter.http->serve(http, jt_now(NULL) + JT_MILLISECOND);
}

static int connect_and_send(const char *text)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)jt_listener_port(exporter.listener)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(client, (void *)&address, sizeof address), 0);
    assert_int_equal(send(client, text, strlen(text), MSG_NOSIGNAL), strlen(text));
    serve();
    return client;
}

/* The start of the answer, or "" if the server hangs up instead. */
static const char *answer_to(int client)
{
    static char text[1024];

    for (int round = 0; round < ROUNDS; round++) {
        serve();

        ssize_t length = recv(client, text, sizeof text - 1, MSG_DONTWAIT);

        if (length >= 0 || errno != EAGAIN) {
            text[JT_MAX(length, 0)] = '\0';
            return text;
        }
    }
    return "no answer";
}

static const char *ask(const char *request)
{
    int client = connect_and_send(request);
    const char *answer = answer_to(client);

    close(client);
    return answer;
}

static bool is_waiting(int client)
{
    return recv(client, &(char){0}, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

static void only_the_page_is_served(void **state)
{
    (void)state;
    start(3600 * JT_SECOND);
    assert_contains(ask(REQUEST), "Content-Type: text/test");
    assert_contains(ask("HEAD /page?x=1 HTTP/1.0\r\n\r\n"), "Content-Length: 5");
    assert_contains(ask("GET / HTTP/1.0\r\n\r\n"), "Location: /page");
    assert_contains(ask("GET /other HTTP/1.0\r\n\r\n"), " 404 ");
    assert_contains(ask("POST /page HTTP/1.0\r\nContent-Length: 99999999\r\n\r\n"), " 405 ");
    assert_null(strstr(ask("GET /page HTTP/1.0\r\nContent-Length: 99999999\r\n\r\nbody"), " 200 "));
    page_size = 0;
    assert_contains(ask(REQUEST), " 503 ");
}

static uint64_t client_of(const char *request)
{
    assert_contains(ask(request), " 200 ");
    return latest_client;
}

static void a_client_is_known_again_on_a_new_connection(void **state)
{
    const char *server = "GET /page HTTP/1.0\r\nUser-Agent: Prometheus/2.42.0\r\n\r\n";

    (void)state;
    start(3600 * JT_SECOND);

    uint64_t first = client_of(server);

    assert_int_not_equal(client_of("GET /page HTTP/1.0\r\nUser-Agent: curl/8\r\n\r\n"), first);
    assert_int_equal(client_of(server), first);
}

/* These only read the address: no socket is made. */
static void a_token_is_never_sent_over_a_network_in_the_clear(void **state)
{
    static const char *const open[] = {"0.0.0.0:1", "192.0.2.1:1", "[::]:1", "[2001:db8::1]:1"};
    static const char *const local[] = {"127.0.0.1:1", "127.8.0.1:1", "localhost:1", "[::1]:1"};
    struct jt_arena arena = {0};
    struct jt_http_access access;

    (void)state;
    for (size_t i = 0; i < JT_COUNT(open); i++) {
        struct jt_listen_options listening = {.address = open[i]};

        assert_int_equal(jt_access_read(&access, &arena, &listening), 0);
        listening.token_file = "";
        assert_int_equal(jt_access_read(&access, &arena, &listening), -EINVAL);
        assert_contains(jtap_last_error(), "in the clear");
        listening.address = local[i];
        assert_int_equal(jt_access_read(&access, &arena, &listening), -ENOENT);
    }
    jt_arena_free(&arena);
}

static void an_oversized_request_is_refused(void **state)
{
    static char request[2 * JT_HTTP_CONNECTION_BYTES];

    (void)state;
    start(3600 * JT_SECOND);
    snprintf(request, sizeof request, "GET /page HTTP/1.0\r\nX: %0*d\r\n\r\n", 4000, 0);
    assert_contains(ask(request), " 200 ");
    snprintf(request, sizeof request, "GET /page HTTP/1.0\r\nX: %0*d\r\n\r\n",
             JT_HTTP_CONNECTION_BYTES, 0);
    assert_contains(ask(request), " 431 ");
}

static void a_scrape_gets_through_a_crowd(void **state)
{
    int crowd[4 * JT_HTTP_MOST_CONNECTIONS];
    size_t waiting = 0;

    (void)state;
    start(3600 * JT_SECOND);
    for (size_t i = 0; i < JT_COUNT(crowd); i++)
        crowd[i] = connect_and_send("GET /pa");
    assert_contains(ask(REQUEST), " 200 ");
    assert_false(is_waiting(crowd[0]));
    for (size_t i = 0; i < JT_COUNT(crowd); i++) {
        waiting += is_waiting(crowd[i]);
        close(crowd[i]);
    }
    assert_int_equal(waiting, JT_HTTP_MOST_CONNECTIONS - 1);
}

static void a_trickle_of_bytes_earns_no_time(void **state)
{
    (void)state;
    start(100 * JT_MILLISECOND);

    int client = connect_and_send("GET /");

    for (int round = 0; round < ROUNDS && is_waiting(client); round++) {
        send(client, "x", 1, MSG_NOSIGNAL);
        serve();
    }
    assert_string_equal(answer_to(client), "");
    close(client);
}

static void an_unread_answer_is_dropped(void **state)
{
    static char bytes[1 << 16];
    size_t received = 0;

    (void)state;
    start(100 * JT_MILLISECOND);
    page_size = 64 << 20; /* more than a socket holds */

    int client = connect_and_send(REQUEST);

    for (int round = 0; round < 150; round++)
        serve();
    for (ssize_t length = -1; length != 0 && received < page_size; serve()) {
        length = recv(client, bytes, sizeof bytes, MSG_DONTWAIT);
        assert_true(length >= 0 || errno == EAGAIN);
        received += (size_t)JT_MAX(length, 0);
    }
    assert_true(received < page_size);
    close(client);
}

static void a_connection_is_kept_for_the_next_scrape(void **state)
{
    (void)state;
    start(3600 * JT_SECOND);

    int client = connect_and_send("");

    for (int i = 0; i < 3; i++) {
        send(client, REQUEST, strlen(REQUEST), MSG_NOSIGNAL);
        assert_contains(answer_to(client), " 200 ");
    }
    close(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_never_sent_over_a_network_in_the_clear),
        cmocka_unit_test_teardown(only_the_page_is_served, stop),
        cmocka_unit_test_teardown(a_client_is_known_again_on_a_new_connection, stop),
        cmocka_unit_test_teardown(an_oversized_request_is_refused, stop),
        cmocka_unit_test_teardown(a_scrape_gets_through_a_crowd, stop),
        cmocka_unit_test_teardown(a_trickle_of_bytes_earns_no_time, stop),
        cmocka_unit_test_teardown(an_unread_answer_is_dropped, stop),
        cmocka_unit_test_teardown(a_connection_is_kept_for_the_next_scrape, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
