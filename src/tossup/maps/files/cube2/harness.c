/* Loaded into the unchanged game with LD_PRELOAD. It gives the game a clock that never waits, a
 * seed, no window to draw and no network, and writes each death to the file TOSSUP_DEATHS. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static uint32_t ticks = 1;
static time_t seed;
static FILE *deaths;

__attribute__((constructor)) static void begin(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* never outlive the judge */
    seed = atol(getenv("TOSSUP_SEED"));
    deaths = fopen(getenv("TOSSUP_DEATHS"), "w");
}

/* The frame limiter sleeps to the end of each frame, so each frame takes exactly its time. */
uint32_t SDL_GetTicks(void) { return ticks; }
void SDL_Delay(uint32_t milliseconds) { ticks += milliseconds; }

/* The game seeds its dice from the time. */
time_t time(time_t *copy) { return copy ? *copy = seed : seed; }

int enet_socket_create(int type) { return -1; }

/* A game whose window is minimised goes on playing, but draws nothing. */
void SDL_PumpEvents(void) {
    static int told;
    if (told || ticks < 20 || getenv("TOSSUP_DRAW")) return;
    uint32_t minimised[14] = {[0] = 0x200, [3] = 7};
    int (*push)(void *) = dlsym(RTLD_NEXT, "SDL_PushEvent");
    told = push(minimised);
}

/* The game talks to its built-in server in packets, and each is read here as it is freed. */
enum { POSITION = 4, DEATH = 11, SHOT = 14, EXPLOSION = 15 };
struct packet { size_t references; uint32_t flags; const uint8_t *data; size_t length; };
struct reader { const uint8_t *at, *end; };
static struct { int x, y, weapon; } clients[256];

static int bytes(struct reader *from, int count) {
    uint32_t value = 0;
    for (int i = 0; i < count && from->at < from->end; i++) value |= (uint32_t)*from->at++ << 8 * i;
    return value;
}

static int number(struct reader *from) {
    int first = bytes(from, 1);
    return first == 0x80 ? (int16_t)bytes(from, 2) : first == 0x81 ? bytes(from, 4) : (int8_t)first;
}

static int natural(struct reader *from) {
    int low = bytes(from, 1);
    return low < 0x80 ? low : (low & 0x7f) | bytes(from, 1) << 7;
}

static void read_position(struct reader *from) {
    int client = natural(from) & 255;
    bytes(from, 1);
    int wide = natural(from); /* a bit for each field that has an extra byte, or is there at all */
    clients[client].x = bytes(from, 2 + (wide & 1)) / 16;
    clients[client].y = bytes(from, 2 + (wide >> 1 & 1)) / 16;
    int rest = 8 + __builtin_popcount(wide & 0x3c) + 2 * (wide >> 6 & 1);
    while (rest--) bytes(from, 1);
}

void enet_packet_destroy(struct packet *packet) {
    static void (*destroy)(struct packet *);
    if (!destroy) destroy = dlsym(RTLD_NEXT, "enet_packet_destroy");
    if (!packet) return;
    struct reader from = {packet->data, packet->data + packet->length};
    int kind = number(&from);
    if (kind == POSITION) {
        do read_position(&from);
        while (number(&from) == POSITION);
    } else if (kind == SHOT || kind == EXPLOSION) { /* one of these comes just before a death */
        int client = number(&from) & 255;
        clients[client].weapon = number(&from);
    } else if (kind == DEATH) {
        int victim = number(&from) & 255, killer = number(&from) & 255;
        fprintf(deaths, "%d %d %d %d %d\n", victim, killer, clients[killer].weapon,
                clients[victim].x, clients[victim].y);
    }
    destroy(packet);
}
