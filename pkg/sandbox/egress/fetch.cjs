// @ts-check
// Node's fetch honours NODE_USE_ENV_PROXY from 22.21 and 24. This sends an older one through the proxy too.
'use strict';

/** @typedef {{hostname: string, port: string, protocol: string}} Origin */
/** @typedef {(error: Error | null, socket?: import('node:net').Socket) => void} Connected */

/** @type {(origin: Origin, connected: Connected) => void} */
function connect({ hostname, port, protocol }, connected) {
  const net = require('node:net');
  const secure = protocol === 'https:';
  port ||= secure ? '443' : '80';
  /** @type {(socket: import('node:net').Socket) => void} */
  const finish = (socket) => {
    if (!secure) return connected(null, socket);
    const servername = net.isIP(hostname) ? undefined : hostname;
    const tls = require('node:tls').connect({ socket, host: hostname, servername });
    tls.once('error', connected).once('secureConnect', () => connected(null, tls.off('error', connected)));
  };
  if (!process.env.HTTPS_PROXY || (process.env.NO_PROXY ?? '').split(',').includes(hostname)) {
    const socket = net.connect(Number(port), hostname);
    socket.once('error', connected).once('connect', () => finish(socket.off('error', connected)));
    return;
  }
  const proxy = new URL(process.env.HTTPS_PROXY);
  const path = `${net.isIPv6(hostname) ? `[${hostname}]` : hostname}:${port}`;
  const headers = { 'Proxy-Authorization': `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` };
  require('node:http')
    .request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path, headers, agent: false })
    .once('error', connected)
    .once('connect', (reply, socket) => {
      if (reply.statusCode === 200) return finish(socket);
      socket.destroy();
      connected(new Error(`the proxy answered ${reply.statusCode} for ${path}`));
    })
    .end();
}

const [major, minor] = process.versions.node.split('.').map(Number);
const direct = globalThis.fetch;
if (direct && major < 24 && !(major === 22 && minor >= 21)) {
  let installed = false;
  globalThis.fetch = function fetch(input, init) {
    if (!installed) {
      installed = true;
      new Headers(); // loads the client, which is slow, and makes its default agent
      const key = Symbol.for('undici.globalDispatcher.1');
      const Agent = Reflect.get(globalThis, key).constructor;
      if (Agent.name.endsWith('Agent') && !Agent.name.includes('Proxy')) Reflect.set(globalThis, key, new Agent({ connect }));
    }
    return direct(input, init);
  };
}
