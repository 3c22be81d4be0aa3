version: 1
namespace: /avatar
