// Preloaded into server-everything and the conformance suite, which would listen on every interface.
import dns from 'node:dns';
import { Server } from 'node:net';

const LOOPBACK = { address: '127.0.0.1', family: 4 };

// oxlint-disable-next-line typescript/unbound-method
const { listen } = Server.prototype;
const { lookup } = dns;

Server.prototype.listen = function (port, ...rest) {
  this.once('listening', () => process.send?.(this.address()));
  // Naming a host puts off the bind until it has been looked up, and the suite reads its port at once.
  dns.lookup = (_host, options, found) =>
    found ? found(null, [LOOPBACK]) : options(null, LOOPBACK.address, LOOPBACK.family);
  try {
    return listen.call(
      this,
      Number(port),
      LOOPBACK.address,
      ...rest.filter((value) => typeof value === 'function'),
    );
  } finally {
    dns.lookup = lookup;
  }
};
