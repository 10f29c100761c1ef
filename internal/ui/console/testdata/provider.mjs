// An OpenID Connect provider on a free loopback port, with npm's oidc-provider.
// It prints its issuer, and ends when its standard input does.
//
//   node provider.mjs INSTALL_FOLDER REDIRECT_URI
import { createServer } from "node:http";
import { once } from "node:events";
import { pathToFileURL } from "node:url";

const [folder, redirectURI] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(`${folder}/node_modules/oidc-provider/lib/index.js`));

const accounts = {
  ada: { email: "ada@example.com", email_verified: true, groups: [] },
  sam: { email: "sam@example.com", email_verified: true, groups: ["sre"], name: "ada", preferred_username: "ada" },
  eve: { email: "ada@example.com", email_verified: false, groups: ["sre"] },
};

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{ client_id: "natron", client_secret: "the-secret-of-the-client", redirect_uris: [redirectURI] }],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name", "preferred_username"], groups: ["groups"] },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...accounts[id] }) }),
});
// It forgets who has signed in, so that one browser can be several people in turn.
provider.use(async (ctx, next) => {
  await next();
  const isDone = ctx.response.get("Location")?.startsWith(redirectURI);
  if (isDone) ctx.cookies.set("_session", null).set("_session.legacy", null);
});
server.on("request", provider.callback());

console.log(`issuer ${issuer}`);
process.stdin.resume().on("end", () => process.exit());
