/* The RTP reassembler under loss, disorder and wrong packets: what leaves, when, and in how much
 * memory. The packets are drawn from fixed seeds. */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bindings/gstreamer/rtp_packetiser.h"
#include "bindings/gstreamer/rtp_reassembler.h"

enum {
    PICTURES = 5,
    WIDTH = 16,
    HEIGHT = 4 * DCTILE_SLICE_STEP,
    SSRC = 7,
    MAX_FRAME = 1 << 16,
};

/* Frames of about 5 kB in four slices, which all differ. */
static GBytes *pictures[PICTURES];

static const packet_options WITH_PARITY = {200, 8}, PLAIN = {200, 0}, ONE_PIECE = {9000, 0};

static dctile_bytes view(GBytes *bytes) {
    return (dctile_bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static int code_pictures(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    guint8 samples[WIDTH * HEIGHT], coded[MAX_FRAME];
    dctile_picture picture = dctile_picture_default();
    picture.format = (dctile_format){WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY};
    dctile_place_picture(&picture, samples);
    dctile_encode_options options = dctile_encode_options_default();
    options.slice_rows = DCTILE_SLICE_STEP;
    dctile_context_options on_cpu = dctile_context_options_default();
    on_cpu.backend = DCTILE_BACKEND_REFERENCE;
    dctile_context *context;
    assert_int_equal(dctile_open(&on_cpu, &context), DCTILE_OK);
    for (int i = 0; i < PICTURES; i++) {
        dctile_result result;
        for (gsize at = 0; at < sizeof samples; at++)
            samples[at] = (guint8)g_rand_int(chance);
        assert_int_equal(dctile_encode_pictures(context, &picture, 1, &options,
                                                &(dctile_buffer){coded, sizeof coded}, &result),
                         DCTILE_OK);
        pictures[i] = g_bytes_new(coded, result.size);
    }
    dctile_close(context);
    return 0;
}

/* Both ends of a stream. A packet's time is the count of its frame, and so tells what to expect. */
typedef struct channel {
    GRand *chance;
    guint16 sequence, number;
    guint sent;
    GPtrArray *payloads; /* of all packets so far */
    GArray *packets;     /* that have yet to arrive */
    reassembler *receiver;
    gboolean tampered; /* times say nothing, since packets were changed */
    guint whole, damaged;
    guint64 next; /* the earliest frame that may still leave */
} channel;

static int open_channel(void **state) {
    channel *net = *state = g_new(channel, 1);
    *net = (channel){.chance = g_rand_new_with_seed(2),
                     .sequence = G_MAXUINT16 - 99,
                     .number = G_MAXUINT16 - 9,
                     .payloads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                     .packets = g_array_new(FALSE, FALSE, sizeof(rtp_packet)),
                     .receiver = reassembler_new(MAX_FRAME)};
    return 0;
}

static int close_channel(void **state) {
    channel *net = *state;
    g_rand_free(net->chance);
    g_ptr_array_unref(net->payloads);
    g_array_unref(net->packets);
    reassembler_free(net->receiver);
    g_free(net);
    return 0;
}

static guint below(channel *net, gsize limit) {
    return (guint)g_rand_int_range(net->chance, 0, (gint32)limit);
}

static rtp_packet *packet_at(const channel *net, guint at) {
    return &g_array_index(net->packets, rtp_packet, at);
}

static void send_frames(channel *net, guint count, packet_options options) {
    for (const guint end = net->sent + count; net->sent < end; net->sent++) {
        g_autoptr(GPtrArray) payloads = g_ptr_array_new();
        assert_null(
            packetise(view(pictures[net->sent % PICTURES]), net->number++, options, payloads));
        for (guint i = 0; i < payloads->len; i++) {
            const rtp_packet packet = {.ssrc = SSRC,
                                       .timestamp = net->sent,
                                       .sequence = net->sequence++,
                                       .marker = i + 1 == payloads->len,
                                       .payload = view(payloads->pdata[i]),
                                       .time = net->sent};
            g_array_append_val(net->packets, packet);
            g_ptr_array_add(net->payloads, payloads->pdata[i]);
        }
    }
}

/* Frames must leave in order, and be whole exactly if they are said to be. */
static void take_frames(channel *net, gboolean ended) {
    received_frame frame;
    while (reassembler_take(net->receiver, ended, &frame)) {
        gboolean known = FALSE;
        if (!frame.data)
            continue;
        g_autoptr(GBytes) bytes = g_bytes_new_take(frame.data, frame.size);
        for (guint i = 0; i < PICTURES; i++)
            known |=
                g_bytes_equal(bytes, pictures[i]) && (net->tampered || i == frame.time % PICTURES);
        assert_int_equal(frame.status, known ? DCTILE_OK : DCTILE_CONCEALED);
        assert_true(net->tampered || frame.time >= net->next);
        net->next = frame.time + 1;
        net->whole += known;
        net->damaged += !known;
    }
}

static void arrive(channel *net, const rtp_packet *packet) {
    reassembler_add(net->receiver, packet);
    take_frames(net, FALSE);
}

static void deliver(channel *net) {
    for (guint i = 0; i < net->packets->len; i++)
        arrive(net, packet_at(net, i));
    g_array_set_size(net->packets, 0);
}

/* Turns round each run of so many packets. */
static void reverse_runs(channel *net, guint run) {
    for (guint first = 0; first < net->packets->len; first += run)
        for (guint a = first, b = MIN(first + run, net->packets->len) - 1; a < b; a++, b--) {
            const rtp_packet kept = *packet_at(net, a);
            *packet_at(net, a) = *packet_at(net, b);
            *packet_at(net, b) = kept;
        }
}

/* Sends a frame that lacks a piece, and says whether it left with its own packets. */
static gboolean damage_leaves_at_once(channel *net, packet_options options, gboolean has_marker) {
    const guint before = net->damaged;
    send_frames(net, 1, options);
    g_array_set_size(net->packets, net->packets->len - !has_marker);
    g_array_remove_range(net->packets, 1, 9); /* more than parity restores */
    deliver(net);
    return net->damaged == before + 1;
}

static void in_order_nothing_waits(void **state) {
    channel *net = *state;
    send_frames(net, 4, WITH_PARITY);
    deliver(net);
    for (int has_marker = 0; has_marker < 2; has_marker++) {
        assert_true(damage_leaves_at_once(net, WITH_PARITY, has_marker));
        assert_true(damage_leaves_at_once(net, PLAIN, has_marker));
    }
    /* A frame that is lost altogether, and then one without its parity or marker. */
    send_frames(net, 1, PLAIN);
    g_array_set_size(net->packets, 0);
    send_frames(net, 1, WITH_PARITY);
    g_array_set_size(net->packets, net->packets->len - 2);
    deliver(net);
    assert_int_equal(net->whole, 5);
    assert_int_equal(reassembler_counts(net->receiver).lost_frames, 1);
}

static void a_frame_without_its_end_leaves_with_the_next_header(void **state) {
    channel *net = *state;
    send_frames(net, 4, PLAIN);
    g_array_set_size(net->packets, net->packets->len - 3);
    deliver(net);
    assert_int_equal(net->damaged, 0);
    send_frames(net, 1, PLAIN);
    arrive(net, packet_at(net, 0));
    assert_int_equal(net->damaged, 1);
}

static void disorder_costs_nothing_and_is_forgotten(void **state) {
    channel *net = *state;
    for (guint run = 2; run < 100; run += run / 2) {
        send_frames(net, 10, PLAIN);
        reverse_runs(net, run);
        deliver(net);
    }
    assert_false(damage_leaves_at_once(net, PLAIN, TRUE));
    send_frames(net, 620, PLAIN);
    assert_in_range(net->packets->len, 16384, 20000);
    deliver(net);
    assert_int_equal(net->whole, net->sent - 1);
    assert_true(damage_leaves_at_once(net, PLAIN, TRUE));
}

static void frames_that_overtake_each_other_leave_in_order(void **state) {
    channel *net = *state;
    send_frames(net, 1, ONE_PIECE);
    deliver(net);
    send_frames(net, 200, ONE_PIECE);
    reverse_runs(net, 2 * MAX_OPEN_FRAMES);
    deliver(net);
    assert_int_equal(net->whole, net->sent);
}

static void old_packets_bring_no_frame_back(void **state) {
    channel *net = *state;
    send_frames(net, 300, PLAIN);
    for (guint i = 0; i < net->packets->len; i++) {
        arrive(net, packet_at(net, i));
        for (guint repeats = below(net, 4); repeats > 0; repeats--)
            arrive(net, packet_at(net, below(net, i + 1)));
    }
    take_frames(net, TRUE);
    assert_int_equal(net->whole, net->sent);
    assert_int_equal(net->damaged, 0);
}

static void a_sender_that_starts_again_is_soon_followed(void **state) {
    channel *net = *state;
    for (guint back = 1; back <= G_MAXUINT16; back += 1 + back / 16 * 9) {
        const guint before = net->whole;
        net->number -= back;
        send_frames(net, 20, ONE_PIECE);
        deliver(net);
        assert_in_range(net->whole - before, 20 - 11, 20);
    }
}

static void heavy_loss_and_disorder_never_give_a_wrong_frame(void **state) {
    channel *net = *state;
    for (guint round = 0; round < 200; round++) {
        const packet_options options = {MIN_PAYLOAD_BYTES + below(net, 900), below(net, 9)};
        send_frames(net, 5, options);
        for (guint lost = below(net, 1 + net->packets->len / 4); lost > 0; lost--)
            g_array_remove_index(net->packets, below(net, net->packets->len));
        reverse_runs(net, 1 + below(net, 30));
        deliver(net);
    }
    take_frames(net, TRUE);
    const reception_counts counts = reassembler_counts(net->receiver);
    assert_true(net->whole > 100 && net->damaged > 100 && counts.repaired_packets > 100);
    assert_int_equal(counts.damaged_frames, net->damaged);
    assert_int_equal(counts.lost_frames + net->whole + net->damaged, net->next);
}

/* A payload that keeps the rules, of a frame that nobody has sent. */
static rtp_packet make_stray(channel *net, const payload_label *label, gsize length, guint8 *room) {
    static const guint8 zeros[MAX_PIECE_BYTES];
    write_label(label, room);
    write_record((frame_piece){g_rand_int(net->chance), {zeros, length}}, room + LABEL_BYTES);
    return (rtp_packet){.ssrc = SSRC,
                        .sequence = g_rand_int(net->chance),
                        .payload = {room, LABEL_BYTES + PLACE_BYTES + length}};
}

static void strays_do_not_harm_the_stream(void **state) {
    channel *net = *state;
    guint8 room[100];
    send_frames(net, 100, PLAIN);
    for (guint i = 0; i < net->packets->len; i++) {
        const payload_label label = {.number = net->number - below(net, 200) + 50,
                                     .pieces = 50 + below(net, 1000),
                                     .index = below(net, 50)};
        rtp_packet stray = make_stray(net, &label, 1 + below(net, 50), room);
        stray.ssrc += below(net, 2);
        stray.marker = (gboolean)below(net, 2);
        arrive(net, packet_at(net, i));
        arrive(net, &stray);
    }
    take_frames(net, TRUE);
    assert_int_equal(net->whole, net->sent);
    assert_int_equal(net->damaged, 0);
}

static gsize bytes_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void claims_cost_no_memory(void **state) {
    enum {
        LIMIT = 1 << 20,
        SLACK = 1 << 17 /* one packet, and what the allocators keep at hand */
    };
    channel *net = *state;
    static guint8 room[LABEL_BYTES + PLACE_BYTES + MAX_PIECE_BYTES];
    reassembler_free(net->receiver);
    net->receiver = reassembler_new(LIMIT);
    const gsize before = bytes_in_use();
    /* Short ones come last, since GLib may keep their nodes for itself once they are freed. */
    for (gsize length = MAX_PIECE_BYTES; length > 0; length /= 40)
        for (guint i = 0; i < 4 * LIMIT / (length + 100); i++) {
            const payload_label label = {.number = below(net, 3),
                                         .pieces = MAX_PIECES,
                                         .groups = MAX_GROUPS,
                                         .index = 1 + below(net, MAX_PIECES)};
            const rtp_packet stray = make_stray(net, &label, length, room);
            arrive(net, &stray);
            if (length > 1000 || i % 256 == 0)
                assert_true(bytes_in_use() < before + HELD_FACTOR * LIMIT + SLACK);
        }
    assert_int_equal(reassembler_counts(net->receiver).bad_packets, 0);
    send_frames(net, 3, PLAIN);
    deliver(net);
    take_frames(net, TRUE);
    assert_int_equal(net->whole, 3);
}

static void changed_packets_never_give_a_wrong_frame(void **state) {
    channel *net = *state;
    net->tampered = TRUE;
    for (guint round = 0; round < 1000; round++) {
        send_frames(net, 2, (packet_options){MIN_PAYLOAD_BYTES + below(net, 2000), below(net, 5)});
        for (guint changes = below(net, 8); changes > 0; changes--) {
            rtp_packet *packet = packet_at(net, below(net, net->packets->len));
            const gsize size = below(net, 8) ? packet->payload.size : below(net, 2100);
            guint8 *changed = g_malloc0(size);
            for (gsize i = 0; i < MIN(size, packet->payload.size); i++)
                changed[i] = packet->payload.data[i];
            /* Most go to the label, the record's place and the start of a frame's header. */
            if (size)
                changed[below(net, below(net, 4) ? MIN(size, 40) : size)] ^= 1 << below(net, 8);
            g_ptr_array_add(net->payloads, g_bytes_new_take(changed, size));
            packet->payload = (dctile_bytes){changed, size};
        }
        reverse_runs(net, 1 + below(net, 4));
        deliver(net);
    }
    assert_true(net->whole > 100 && net->damaged > 100);
    send_frames(net, 20, PLAIN);
    deliver(net);
    const guint before = net->whole;
    send_frames(net, 5, PLAIN);
    deliver(net);
    assert_true(net->whole >= before + 5);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_channel, close_channel)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(claims_cost_no_memory),
        TEST(in_order_nothing_waits),
        TEST(a_frame_without_its_end_leaves_with_the_next_header),
        TEST(disorder_costs_nothing_and_is_forgotten),
        TEST(frames_that_overtake_each_other_leave_in_order),
        TEST(old_packets_bring_no_frame_back),
        TEST(a_sender_that_starts_again_is_soon_followed),
        TEST(heavy_loss_and_disorder_never_give_a_wrong_frame),
        TEST(strays_do_not_harm_the_stream),
        TEST(changed_packets_never_give_a_wrong_frame),
    };
    return cmocka_run_group_tests(tests, code_pictures, NULL);
}
