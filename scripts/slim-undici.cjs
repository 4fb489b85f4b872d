// What the bundles take for "undici". Its index loads WebSocket, caches and mocks too, and with them Node's own copy,
// which together are a fifth of a function's cold start.
// These are private files, so package.json pins undici to one version.
const Dispatcher = require("../node_modules/undici/lib/dispatcher/dispatcher");
const Agent = require("../node_modules/undici/lib/dispatcher/agent");

Dispatcher.prototype.request = require("../node_modules/undici/lib/api/api-request");

module.exports = {
  Agent,
  get ProxyAgent() {
    Dispatcher.prototype.connect = require("../node_modules/undici/lib/api/api-connect");
    return require("../node_modules/undici/lib/dispatcher/proxy-agent");
  },
  get fetch() {
    return require("../node_modules/undici/lib/web/fetch").fetch;
  },
};
