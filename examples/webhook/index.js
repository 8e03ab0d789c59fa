// The router has checked the signature already: a forged request never gets here.
"use strict";

/**
 * @typedef {object} Push The fields that are used, of the many that GitHub sends.
 * @property {string} ref
 * @property {{full_name: string}} repository
 * @property {{id: string, message: string}[]} commits
 */

/** @param {{headers: Record<string, string>, data: Push}} event */
exports.handler = async (event) => {
  const kind = event.headers["x-github-event"];
  if (kind !== "push") return { ignored: kind };

  const { ref, repository, commits } = event.data;
  const branch = ref.replace("refs/heads/", "");
  for (const { id, message } of commits) {
    const [subject] = message.split("\n");
    console.log(`${repository.full_name} ${branch} ${id.slice(0, 7)} ${subject}`);
  }
  return { commits: commits.length };
};
