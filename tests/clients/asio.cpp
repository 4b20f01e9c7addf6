// asio echo|large|reconnect: Asio's kqueue reactor, on loopback. The status says whether it passed.
#define ASIO_HAS_KQUEUE    1
#define ASIO_DISABLE_EPOLL 1

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <type_traits>
#include <unistd.h>
#include <vector>

static_assert(std::is_same<asio::detail::reactor, asio::detail::kqueue_reactor>::value,
              "Asio chose another reactor");

namespace
{

using asio::error_code;
using asio::ip::tcp;

void require(bool condition, const std::string &otherwise)
{
    if (!condition) {
        std::cerr << otherwise << '\n';
        std::_Exit(1);
    }
}

tcp::endpoint any_loopback_port()
{
    return {asio::ip::address_v4::loopback(), 0};
}

// The server's side of a connection. It closes when no handler holds it.
class Session : public std::enable_shared_from_this<Session>
{
  public:
    explicit Session(tcp::socket socket) : socket_(std::move(socket))
    {
    }

    void read()
    {
        auto self = shared_from_this();
        socket_.async_read_some(asio::buffer(buffer_), [self](error_code error, size_t length) {
            if (!error)
                self->write(length);
        });
    }

  private:
    void write(size_t length)
    {
        auto self = shared_from_this();
        asio::async_write(socket_, asio::buffer(buffer_, length), [self](error_code error, size_t) {
            if (!error)
                self->read();
        });
    }

    tcp::socket socket_;
    std::array<char, 16384> buffer_{};
};

// An echo server, with a thread and a kqueue of its own.
class Server
{
  public:
    Server()
    {
        accept();
        thread_ = std::thread([this] { context_.run(); });
    }

    ~Server()
    {
        context_.stop();
        thread_.join();
    }

    tcp::endpoint endpoint() const
    {
        return endpoint_;
    }

  private:
    void accept()
    {
        acceptor_.async_accept([this](error_code error, tcp::socket socket) {
            require(!error, "accept: " + error.message());
            std::make_shared<Session>(std::move(socket))->read();
            accept();
        });
    }

    asio::io_context context_;
    tcp::acceptor acceptor_{context_, any_loopback_port()};
    tcp::endpoint endpoint_{acceptor_.local_endpoint()};
    std::thread thread_;
};

// Each call starts asynchronous operations and runs the reactor until they are done.
class Client
{
  public:
    error_code connect(const tcp::endpoint &endpoint)
    {
        error_code result = asio::error::would_block;

        socket_.close();
        socket_.async_connect(endpoint, [&](error_code error) { result = error; });
        run();
        return result;
    }

    // Writes and reads at once, so that both filters are busy on one descriptor.
    void exchange(size_t size)
    {
        std::vector<unsigned> sent(size / sizeof(unsigned));
        std::vector<unsigned> received(sent.size());
        auto done = [](error_code error, size_t) { require(!error, error.message()); };

        for (unsigned &word : sent)
            word = ++serial_;
        asio::async_write(socket_, asio::buffer(sent), done);
        asio::async_read(socket_, asio::buffer(received), done);
        run();
        require(received == sent, "the echo differs");
    }

  private:
    void run()
    {
        context_.restart();
        context_.run();
    }

    asio::io_context context_;
    tcp::socket socket_{context_};
    unsigned serial_ = 0;
};

void converse(Client &client, const Server &server, int messages, size_t size)
{
    error_code error = client.connect(server.endpoint());

    require(!error, "connect: " + error.message());
    for (int i = 0; i < messages; i++)
        client.exchange(size);
}

// Asio closes without EV_DELETE, and each new socket takes the number of the last.
void reconnect(Client &client, const Server &server)
{
    asio::io_context context;
    tcp::socket not_listening(context, any_loopback_port());

    for (int i = 0; i < 200; i++) {
        converse(client, server, 2, 64);
        error_code error = client.connect(not_listening.local_endpoint());
        require(error == asio::error::connection_refused, "not refused: " + error.message());
    }
}

// Asio tries its out-of-band operations only for a READ event that has EV_OOBAND.
void receive_urgent_byte()
{
    asio::io_context context;
    tcp::acceptor acceptor(context, any_loopback_port());
    tcp::socket sender(context);
    char byte = 0;

    sender.connect(acceptor.local_endpoint());
    tcp::socket receiver = acceptor.accept();
    receiver.async_receive(asio::buffer(&byte, 1), tcp::socket::message_out_of_band,
                           [](error_code error, size_t) { require(!error, error.message()); });
    context.poll();
    sender.send(asio::buffer("ab!", 3), tcp::socket::message_out_of_band);
    context.run();
    require(byte == '!', "the urgent byte differs");
}

} // namespace

int main(int argc, char *argv[])
try {
    const std::string test = argc == 2 ? argv[1] : "";
    Server server;
    Client client;

    alarm(60);
    if (test == "echo")
        converse(client, server, 500, 64);
    else if (test == "large")
        converse(client, server, 1, size_t{32} << 20);
    else if (test == "reconnect")
        reconnect(client, server);
    else if (test == "urgent")
        receive_urgent_byte();
    else
        require(false, "usage: asio echo|large|reconnect|urgent");
    return 0;
} catch (const std::exception &exception) {
    std::cerr << exception.what() << '\n';
    return 1;
}
